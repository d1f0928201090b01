"""The linters. Each takes the project's files, and returns its complaints."""

import functools
import json
import os
import re
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import layers
from tally import ROOT, Tally, complaints, step

FOLDERS = [Path(name) for name in "src lib tests bench examples tools scripts .ci".split()]
BUILD = ROOT / "build"
DATABASE = BUILD / "lint"
WEB = Path("src/report/web")
C_SOURCES = (".c", ".cc", ".cpp")
C_FILES = (*C_SOURCES, ".h")


def project_files(under: list[Path]) -> list[Path]:
    found = [path for top in under or FOLDERS
             for path in [ROOT / top, *(ROOT / top).rglob("*")] if path.is_file()]
    return sorted(path.relative_to(ROOT) for path in found if "__pycache__" not in path.parts)


def _scripts(files: list[Path], suffix: str, interpreter: bytes) -> list[Path]:
    def starts_with_interpreter(file: Path) -> bool:
        return bool(re.match(rb"#!.*" + interpreter, (ROOT / file).read_bytes()))

    return [file for file in files
            if file.suffix == suffix or (not file.suffix and starts_with_interpreter(file))]


def _clang(tool: str) -> str:
    """Version 14 where there is a choice, as others format and warn differently."""
    return f"{tool}-14" if shutil.which(f"{tool}-14") else tool


def _on_files(command: list[str], files: list[Path]) -> str:
    return complaints([*command, *files]) if files else ""


def _in_parallel(commands: Iterable[list[str]]) -> str:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return "".join(pool.map(complaints, commands))


@functools.cache
def _built_files() -> set[Path]:
    """Also writes a compilation database with one entry a file, so that each is analysed once."""
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    by_file = {Path(entry["directory"], entry["file"]).resolve(): entry for entry in entries}
    DATABASE.mkdir(exist_ok=True)
    (DATABASE / "compile_commands.json").write_text(json.dumps(list(by_file.values())))
    return {file.relative_to(ROOT) for file in by_file if file.is_relative_to(ROOT)}


def _sources(files: list[Path], built: set[Path]) -> list[Path]:
    """Leaves out those that only another architecture builds."""
    return [file for file in files if file.suffix in C_SOURCES
            and (file in built or not (file.parts[0] == "src" or file.stem.endswith("_arm64")))]


def _standalone_flags(file: Path) -> list[str]:
    return ["-std=gnu17" if file.suffix == ".c" else "-std=gnu++17", "-Isrc", "-O2"]


def clang_format(files: list[Path]) -> str:
    return _on_files([_clang("clang-format"), "--dry-run", "--Werror"],
                     [file for file in files if file.suffix in C_FILES])


def compiler_warnings(files: list[Path]) -> str:
    """For the programs that Meson does not build; it uses these flags on the rest."""
    built = _built_files()
    return _in_parallel(
        ["gcc", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", *_standalone_flags(file), str(file)]
        for file in _sources(files, built) if file not in built)


def clang_tidy(files: list[Path]) -> str:
    built = _built_files()
    # Warnings are the compiler's job, and clang does not know all of gcc's options.
    # The analyser's usual budget for each function would take most of the time that CI has.
    budget = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=15000"]
    command = [_clang("clang-tidy"), "--quiet", *(f"--extra-arg={arg}" for arg in ["-w", *budget])]
    output = _in_parallel(
        [*command, str(file)]
        + (["-p", str(DATABASE)] if file in built else ["--", *_standalone_flags(file)])
        for file in _sources(files, built))
    return re.sub(r"(?m)^\d+ warnings? generated\.\n", "", output) or output


def include_layers(files: list[Path]) -> str:
    return "\n".join(violation for file in files if file.suffix in C_FILES
                     for violation in layers.violations(file, (ROOT / file).read_text()))


def shellcheck(files: list[Path]) -> str:
    return _on_files(["shellcheck", "--external-sources"], _scripts(files, ".sh", rb"\b(ba)?sh\b"))


def flake8(files: list[Path]) -> str:
    return _on_files(["flake8"], _scripts(files, ".py", b"python"))


def mypy(files: list[Path]) -> str:
    """One folder at a time, since the scripts of a folder import each other by plain name."""
    scripts = [file for file in _scripts(files, ".py", b"python") if file.parts[0] != "tests"]
    command = ["mypy", "--scripts-are-modules", f"--cache-dir={BUILD / 'mypy'}"]
    return "".join(_on_files(command, [file for file in scripts if file.parent == folder])
                   for folder in sorted({file.parent for file in scripts}))


@functools.cache
def _install_npm_tools() -> str:
    installed = ROOT / "node_modules" / ".package-lock.json"
    lock = ROOT / "package-lock.json"
    if installed.exists() and installed.stat().st_mtime >= lock.stat().st_mtime:
        return ""
    return complaints(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"])


def _npm_tool(tool: str, *arguments: str | Path) -> str:
    return _install_npm_tools() or complaints([ROOT / "node_modules" / ".bin" / tool, *arguments])


def prettier(files: list[Path]) -> str:
    chosen = [file for file in files if file.suffix != ".build" and WEB in file.parents]
    return _npm_tool("prettier", "--check", *chosen) if chosen else ""


def eslint(files: list[Path]) -> str:
    chosen = [file for file in files if file.suffix == ".js" and WEB in file.parents]
    return _npm_tool("eslint", *chosen) if chosen else ""


def tsc(files: list[Path]) -> str:
    """Checks the types that JSDoc gives, in all of the page's modules at once."""
    return _npm_tool("tsc") if any(WEB in file.parents for file in files) else ""


LINTERS: dict[str, Callable[[list[Path]], str]] = {
    "clang-format": clang_format,
    "include layers": include_layers,
    "shellcheck": shellcheck,
    "flake8": flake8,
    "mypy": mypy,
    "prettier": prettier,
    "eslint": eslint,
    "tsc": tsc,
    "compiler warnings": compiler_warnings,
}


def run(under: list[Path]) -> Tally:
    """Needs build/ to be configured."""
    files = project_files(under)
    _built_files()  # before two threads need its database
    # The others use one core each, so clang-tidy works beside them.
    with ThreadPoolExecutor() as pool:
        analysed = pool.submit(clang_tidy, files)
        total = sum((step(name, linter(files)) for name, linter in LINTERS.items()), Tally())
        return total + step("clang-tidy", analysed.result())
