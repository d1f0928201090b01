#!/usr/bin/env python3
"""Builds for arm64, and tests that build on Debian's kernel, in QEMU with an emulated PMU."""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cross
import emulator
from cross import BUILD, SYSROOT

TOOLS = {"qemu-system-aarch64": "qemu-system-arm", "aarch64-linux-gnu-gcc": "gcc-aarch64-linux-gnu",
         "cpio": "cpio", "apt-get": "apt"}
EXIT_SKIPPED = 77
# Under -icount each instruction takes a cycle and a nanosecond, however busy the host is. `max` is
# the core that signs return addresses.
MACHINE = """qemu-system-aarch64 -M virt -cpu max,pauth-impdef=on -smp 1 -m 512
    -icount shift=0,sleep=off -append 'console=ttyAMA0 quiet panic=-1'"""
SUITES = ["tests/test_unwind", "tests/test_stops"]
PROGRAMS = ["busy", "confine", "fragile", "known_arm64",
            *(f"stacks-{way}" for way in ("plain", "signed", "guarded", "frameless", "tableless", "static"))]
TARGETS = ["stallmap", *SUITES, *(f"tests/programs/{name}" for name in PROGRAMS)]


def run_guest(command: str, extra: list[Path], seconds: int) -> Iterator[str]:
    """The console's lines. The extra files are put in /project."""
    files = [(BUILD / target, Path("/project/build", target)) for target in TARGETS]
    files += [(SYSROOT / path, Path("/", path)) for path in ("bin/busybox", "bin/bash", "usr/bin/id")]
    files += [(file, Path("/project", file.name)) for file in extra]
    files += list(cross.libraries_of([file for file, _ in files]))
    links = {name: Path("/project/build/tests/programs", name) for name in PROGRAMS}
    with tempfile.TemporaryDirectory() as work:
        initramfs = emulator.make_initramfs(
            files, links, f"export BUILD_ROOT=/project/build; {command}", Path(work))
        yield from emulator.boot(MACHINE, emulator.kernel_in(SYSROOT), initramfs, seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", help="a shell command for the guest, in place of the tests")
    parser.add_argument("--seconds", type=int, default=600, help="give up after this long")
    arguments = parser.parse_args()
    if missing := [package for tool, package in TOOLS.items() if not shutil.which(tool)]:
        print(f"needs the packages {' '.join(missing)}")
        return EXIT_SKIPPED
    cross.build(TARGETS)
    lines = []
    for line in run_guest(arguments.run or " && ".join(f"build/{suite}" for suite in SUITES), [], arguments.seconds):
        print(line, flush=True)
        lines.append(line)
    return int(emulator.SUCCESS not in lines)


if __name__ == "__main__":
    sys.exit(main())
