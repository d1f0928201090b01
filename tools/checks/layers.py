"""Checks that each folder includes only the layers below it."""

import re
from pathlib import Path

_MACHINE = {"host", "binary", "recording", "cpu", "process", "model"}

# What each folder of src/, and lib/, may use besides itself and base/.
MAY_USE: dict[str, set[str]] = {
    "base": set(),
    "host": set(),
    "binary": set(),
    "recording": set(),
    "cpu": {"host"},
    "process": {"host"},
    "model": {"binary", "cpu"},
    "trace": _MACHINE,
    "collect": _MACHINE | {"trace"},
    "import": {"host", "binary", "cpu", "recording", "collect"},
    "experiment": {"host", "process", "collect"},
    "profile": {"binary", "recording"},
    "merge": {"recording", "collect", "import", "profile"},
    "analysis": {"binary", "cpu", "model", "profile"},
    "report": {"host", "profile", "analysis"},
    "export": {"host", "profile", "analysis"},
    "lib": {"host", "cpu"},
}
MAY_USE["cli"] = set(MAY_USE) - {"lib"}

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^/">]+)/')


def violations(path: Path, text: str) -> list[str]:
    """`path` is relative to the project's root."""
    if path.parts[0] not in ("src", "lib"):
        return []
    folder = path.parts[1] if path.parts[0] == "src" else "lib"
    if folder not in MAY_USE:
        return [f"{path}: tools/checks/layers.py has no layer named {folder}"]
    forbidden = (set(MAY_USE) | {".."}) - MAY_USE[folder] - {folder, "base"}
    return [f"{path}:{number}: {folder}/ may not include {match[1]}/"
            for number, line in enumerate(text.splitlines(), start=1)
            if (match := INCLUDE.match(line)) and match[1] in forbidden]
