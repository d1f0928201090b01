"""Checks that each folder includes only the layers that docs/architecture.md gives it."""

import re
from pathlib import Path

from tally import ROOT

DOCUMENT = "docs/architecture.md"
ROW = re.compile(r"^\| `(\w+)/` \|.*\|([^|]*)\|$", re.MULTILINE)
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]*)/')

# What each folder of src/, and lib/, may use besides itself and base/.
MAY_USE: dict[str, set[str]] = {
    folder: set(re.findall(r"\w+", used))
    for folder, used in ROW.findall((ROOT / DOCUMENT).read_text(encoding="utf-8"))}


def layer_of(path: Path) -> str | None:
    """`path` is relative to the project's root."""
    return path.parts[1] if path.parts[0] == "src" else "lib" if path.parts[0] == "lib" else None


def included(text: str) -> list[tuple[int, str]]:
    """The line and the layer of each include that names one. A relative path's layer is `..`."""
    paths = [(number, Path(match[1]).parts)
             for number, line in enumerate(text.splitlines(), start=1)
             if (match := INCLUDE.match(line))]
    return [(number, ".." if ".." in parts else parts[0]) for number, parts in paths
            if ".." in parts or (parts and parts[0] in MAY_USE)]


def violations(path: Path, text: str) -> list[str]:
    folder = layer_of(path)
    if not folder:
        return []
    if folder not in MAY_USE:
        return [f"{path}: {DOCUMENT} has no layer named {folder}"]
    return [f"{path}:{number}: {folder}/ may not include {layer}/; see {DOCUMENT}"
            for number, layer in included(text) if layer not in {folder, "base", *MAY_USE[folder]}]
