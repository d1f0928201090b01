#!/usr/bin/env python3
"""Boots this build on an emulated machine of two nodes, and runs guest_checks.py there.

It tests function, not speed, on Debian's own kernel, which it downloads once into the build folder.
It needs qemu-system-x86, busybox-static and cpio, and the test programs that scripts/test builds.
"""

import argparse
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measuring import BENCH, STALLMAP, compile_c

sys.path.insert(0, str(BENCH.parent / "tests" / "guest"))
import emulator  # noqa: E402

PYTHON = Path(sys.executable).resolve()
NODE_MEGABYTES = 768
UNUSED_PYTHON = re.compile(r"/(site-packages|test|idlelib|config-[^/]*)/")
# Left to itself, the kernel takes the emulated HPET for its clock, which is very slow to read, and
# moves pages to the node that reads them.
MACHINE = f"""qemu-system-x86_64 -M q35 -cpu max -smp 2,sockets=2 -m {2 * NODE_MEGABYTES}
    -object memory-backend-ram,id=m0,size={NODE_MEGABYTES}M -numa node,nodeid=0,cpus=0,memdev=m0
    -object memory-backend-ram,id=m1,size={NODE_MEGABYTES}M -numa node,nodeid=1,cpus=1,memdev=m1
    -numa dist,src=0,dst=1,val=21
    -append 'console=ttyS0 loglevel=1 panic=-1 tsc=reliable numa_balancing=disable'"""


def files_in(folder: Path) -> list[Path]:
    return [file for file in folder.rglob("*") if file.is_file()]


def contents(build: Path, work: Path) -> Iterator[tuple[Path, Path]]:
    """Each file, and its path in the guest."""
    programs = build / "tests" / "programs"
    if not (programs / "hazards" / "hazards").exists():
        raise SystemExit(f"{programs} has no test programs; scripts/test builds them")
    for file in build / "stallmap", programs / "confine", *files_in(programs / "hazards"):
        yield file, "/project/build" / file.relative_to(build)
    for file in files_in(BENCH) + files_in(BENCH.parent / "tests" / "programs" / "hazards"):
        yield file, "/project" / file.relative_to(BENCH.parent)
    for file in PYTHON, *files_in(Path(sysconfig.get_path("stdlib"))):
        if not UNUSED_PYTHON.search(str(file)):
            yield file, file
    yield Path(shutil.which("busybox") or ""), Path("/bin/busybox")
    yield compile_c(BENCH / "far_reader.c", work), Path("/bin/far_reader")


def libraries_of(files: list[Path]) -> set[Path]:
    binaries = filter(emulator.is_elf, files)
    listing = subprocess.run(["ldd", *binaries], capture_output=True, text=True).stdout
    return {Path(path) for path in re.findall(r"(/\S+) \(0x", listing)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", default="python3 bench/guest_checks.py",
                        help="another command for the guest, such as 'python3 bench/soak.py forks'")
    parser.add_argument("--kernel", type=Path, help="another kernel's vmlinuz")
    parser.add_argument("--seconds", type=int, default=600, help="give up after this long")
    parser.add_argument("--build", type=Path, default=STALLMAP.parent)
    arguments = parser.parse_args()
    if not all(map(shutil.which, ("qemu-system-x86_64", "busybox", "cpio"))):
        raise SystemExit("first run: apt-get install qemu-system-x86 busybox-static cpio")
    if not arguments.kernel:
        emulator.unpack_debian("amd64", [], arguments.build / "guest")
    kernel = arguments.kernel or emulator.kernel_in(arguments.build / "guest")
    with tempfile.TemporaryDirectory() as work:
        files = list(contents(arguments.build, Path(work)))
        files += [(library, library) for library in libraries_of([file for file, _ in files])]
        initramfs = emulator.make_initramfs(files, {"python3": PYTHON}, arguments.run, Path(work))
        return emulator.show(emulator.boot(MACHINE, kernel, initramfs, arguments.seconds))


if __name__ == "__main__":
    sys.exit(main())
