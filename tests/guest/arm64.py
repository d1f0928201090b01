#!/usr/bin/env python3
"""Builds for arm64, and tests that build on Debian's kernel, in QEMU with an emulated PMU."""

import argparse
import base64
import difflib
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cross
import emulator
from cross import BUILD, ROOT, SYSROOT

HOST_STALLMAP = ROOT / "build" / "stallmap"
VIEWS = ROOT / "tests" / "guest" / "views.sh"
TOOLS = {"qemu-system-aarch64": "qemu-system-arm", "aarch64-linux-gnu-gcc": "gcc-aarch64-linux-gnu",
         "cpio": "cpio", "apt-get": "apt"}
EXIT_SKIPPED = 77
# Under -icount each instruction takes a cycle and a nanosecond, however busy the host is. `max` is
# the core that signs return addresses.
MACHINE = """qemu-system-aarch64 -M virt -cpu max,pauth-impdef=on -smp 1 -m 512
    -icount shift=0,sleep=off -append 'console=ttyAMA0 quiet panic=-1'"""
SUITES = ["tests/guest/test_counters", "tests/guest/test_recording", "tests/test_unwind",
          "tests/test_stops"]
PROGRAMS = ["busy", "confine", "fragile", "known_arm64", "regions_arm64",
            *(f"stacks-{way}" for way in "plain signed guarded frameless tableless static".split())]
TARGETS = ["stallmap", *SUITES, *(f"tests/programs/{name}" for name in PROGRAMS)]
FROM_DEBIAN = ["bin/busybox", "bin/bash", "usr/bin/id", f"usr/lib/{cross.TRIPLE}/libcapstone.so.4"]
PARCEL = "parcel:"


def run_guest(command: str, extra: list[Path], seconds: int) -> Iterator[str]:
    """The console's lines. The extra files are put in /project."""
    files = [(BUILD / target, Path("/project/build", target)) for target in TARGETS]
    files += [(SYSROOT / path, Path("/", path)) for path in FROM_DEBIAN]
    files += [(file, Path("/project", file.name)) for file in extra]
    files += list(cross.libraries_of([file for file, _ in files]))
    links = {name: Path("/project/build/tests/programs", name) for name in PROGRAMS}
    with tempfile.TemporaryDirectory() as work:
        initramfs = emulator.make_initramfs(
            files, links, f"export BUILD_ROOT=/project/build; {command}", Path(work))
        yield from emulator.boot(MACHINE, emulator.kernel_in(SYSROOT), initramfs, seconds)


def unpack_parcel(console: Iterator[str], folder: Path) -> Iterator[str]:
    """Passes on the console's lines, except those of the archive that the guest sends back."""
    encoded = ""
    for line in console:
        if line.startswith(PARCEL):
            encoded += line.removeprefix(PARCEL)
        else:
            yield line
    subprocess.run(["tar", "xzC", folder], input=base64.b64decode(encoded))


def reads_alike(name: str, work: Path) -> bool:
    """Compares the views of a recording here with those in the guest. Reports as cmocka does."""
    case = f"a_recording_from_the_{name}_reads_the_same_on_both"
    print(f"[ RUN      ] {case}")
    here = subprocess.run(["sh", VIEWS, HOST_STALLMAP, f"{name}.stallmap"], cwd=work, text=True,
                          capture_output=True)
    there = work / f"{name}.txt"
    differences = list(difflib.unified_diff(
        here.stdout.splitlines(), there.read_text().splitlines() if there.exists() else [],
        "here", "in the guest", lineterm=""))
    alike = here.returncode == 0 and not differences
    print(*differences, f"{here.stderr}[{'OK ' if alike else 'FAILED  ':>10}] {case}", sep="\n")
    return alike


def test(work: Path, seconds: int) -> int:
    cross.quietly(HOST_STALLMAP, "record", "-o", work / "host.stallmap", "--heap",
                  HOST_STALLMAP.parent / "examples" / "weblog")
    script = f"""status=0
        for suite in {' '.join(SUITES)}; do build/$suite || status=1; done
        stallmap record -o guest.stallmap --heap known_arm64 split 100000000
        for name in host guest; do sh {VIEWS.name} stallmap $name.stallmap >$name.txt; done
        tar cz guest.stallmap host.txt guest.txt | base64 | sed s/^/{PARCEL}/
        exit $status"""
    console = run_guest(script, [work / "host.stallmap", VIEWS], seconds)
    status = emulator.show(unpack_parcel(console, work))
    return status | (not all([reads_alike("host", work), reads_alike("guest", work)]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", help="a shell command for the guest, in place of the tests")
    parser.add_argument("--add", type=Path, action="append", default=[], metavar="FILE",
                        help="a file for that command, in its folder")
    parser.add_argument("--seconds", type=int, default=600, help="give up after this long")
    arguments = parser.parse_args()
    if missing := [package for tool, package in TOOLS.items() if not shutil.which(tool)]:
        print(f"needs the packages {' '.join(missing)}")
        return EXIT_SKIPPED
    try:
        emulator.unpack_debian("arm64", cross.packages(), SYSROOT)
    except subprocess.CalledProcessError:
        print("apt could not fetch Debian's arm64 packages")
        return EXIT_SKIPPED
    cross.build(TARGETS)
    if arguments.run:
        return emulator.show(run_guest(arguments.run, arguments.add, arguments.seconds))
    cross.quietly("ninja", "-C", HOST_STALLMAP.parent, "stallmap", "examples/weblog")
    with tempfile.TemporaryDirectory() as work:
        return test(Path(work), arguments.seconds)


if __name__ == "__main__":
    sys.exit(main())
