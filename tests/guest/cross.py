"""Builds the project for arm64, against Debian's own packages in a private folder."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from emulator import is_elf

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build-arm64"
SYSROOT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "stallmap-arm64-sysroot")
TRIPLE = "aarch64-linux-gnu"
LIBRARY_FOLDERS = [SYSROOT / "lib" / TRIPLE, SYSROOT / "usr" / "lib" / TRIPLE]


def packages() -> list[str]:
    """The libraries that scripts/build would install there, and what the tests add."""
    names = subprocess.check_output(
        ["bash", "-c", 'source scripts/packages.sh; echo "${build_packages[@]}"'], cwd=ROOT,
        text=True)
    return [*re.findall(r"\S+-dev", names), "libcmocka-dev", "busybox-static", "bash", "coreutils"]


def description() -> str:
    compiler = ["ccache"] * bool(shutil.which("ccache")) + [f"{TRIPLE}-gcc", f"--sysroot={SYSROOT}"]
    search = [f"-Wl,-rpath-link,{folder}" for folder in LIBRARY_FOLDERS]
    return f"""
[binaries]
c = {compiler}
ar = '{TRIPLE}-ar'
strip = '{TRIPLE}-strip'
pkgconfig = 'pkg-config'
[built-in options]
c_link_args = {search}
[properties]
sys_root = '{SYSROOT}'
pkg_config_libdir = '{SYSROOT}/usr/lib/{TRIPLE}/pkgconfig'
[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
"""


def quietly(*command: str | Path) -> None:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stdout + result.stderr)


def build(targets: list[str]) -> None:
    """Needs the packages in SYSROOT."""
    if not (BUILD / "build.ninja").exists():
        BUILD.mkdir(exist_ok=True)
        (BUILD / "cross.ini").write_text(description())
        # Optimising would take longer than it saves in the guest.
        quietly("meson", "setup", "--cross-file", BUILD / "cross.ini", "-Doptimization=0",
                "-Ddebug=false", BUILD, ROOT)
    quietly("ninja", "--quiet", "-C", BUILD, *targets)


def libraries_of(files: list[Path]) -> Iterator[tuple[Path, Path]]:
    """Each library that they need, and its path in the guest."""
    folders = [*LIBRARY_FOLDERS, BUILD / "lib" / "regions"]
    seen: set[str] = set()
    while files := list(filter(is_elf, files)):
        listing = subprocess.check_output([f"{TRIPLE}-readelf", "--dynamic", *files], text=True)
        names = set(re.findall(r"Shared library: \[(\S+)\]", listing)) - seen
        seen |= names
        files = [file for name in names for folder in folders if (file := folder / name).exists()]
        yield from ((file, Path("/lib", file.name)) for file in files)
