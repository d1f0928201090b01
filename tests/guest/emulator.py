"""What the QEMU guests share: Debian's packages for any architecture, a root image, and booting."""

import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

# QEMU's own status says nothing of the guest's.
LAST_WORDS = "guest status"
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /tmp
chmod 1777 /tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
ifconfig lo up
export PATH=/bin HOME=/tmp PYTHONDONTWRITEBYTECODE=1
cd /project
echo "Linux $(uname -r)"
setsid sh -c {command} </dev/null 2>&1 | cat
poweroff -f
"""


def unpack_debian(architecture: str, packages: list[str], folder: Path) -> None:
    """Unpacks packages from this machine's apt sources, and its cloud kernel, unless the folder has
    them already. Neither dpkg's nor apt's own state is touched."""
    stamp = folder / "packages"
    if stamp.exists() and stamp.read_text().split() == packages:
        return
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as work:
        archives = Path(work, "archives")
        (archives / "partial").mkdir(parents=True)
        Path(work, "lists", "partial").mkdir(parents=True)
        options = [f"-oAPT::Architecture={architecture}", f"-oAPT::Architectures={architecture}",
                   f"-oDir::State={work}", "-oDir::State::status=/dev/null", f"-oDir::Cache={work}",
                   "-oAPT::Sandbox::User=root", "-oDebug::NoLocking=1"]

        def apt(tool: str, *arguments: str) -> str:
            return subprocess.check_output([tool, *options, *arguments], cwd=archives, text=True)

        apt("apt-get", "-qq", "update")
        needs = apt("apt-cache", "depends", f"linux-image-cloud-{architecture}")
        apt("apt-get", "-qq", "install", "--download-only", "--no-install-recommends", *packages)
        apt("apt-get", "-qq", "download", re.findall(r"Depends: (\S+)", needs)[0])
        for package in archives.glob("*.deb"):
            subprocess.run(["dpkg", "-x", package, folder], check=True)
    for link in folder.rglob("*.so*"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(folder.resolve() / target.relative_to("/"))
    stamp.write_text(" ".join(packages))


def kernel_in(folder: Path) -> Path:
    return max(folder.glob("boot/vmlinuz-*"))


def is_elf(file: Path) -> bool:
    with open(file, "rb") as stream:
        return stream.read(4) == b"\x7fELF"


def make_initramfs(files: Iterable[tuple[Path, Path]], links: dict[str, Path], command: str,
                   work: Path) -> Path:
    """Takes each file with its path in the guest, and the links to make in /bin."""
    root, archive = work / "root", work / "initramfs"
    for file, path in files:
        copy = root / path.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(file, copy)
    for name, target in {"stallmap": Path("/project/build/stallmap"), **links}.items():
        (root / "bin" / name).symlink_to(target)
    command = f'sh -c {shlex.quote(command)}; echo "{LAST_WORDS} $?"'
    (root / "init").write_text(INIT.format(command=shlex.quote(command)))
    (root / "init").chmod(0o755)
    subprocess.run(f"find . | cpio --quiet -o -H newc -R 0:0 >{shlex.quote(str(archive))}",
                   shell=True, cwd=root, check=True)
    return archive


def boot(machine: str, kernel: Path, initramfs: Path, seconds: int) -> Iterator[str]:
    """The lines of the console. `machine` is QEMU's command line."""
    command = f"""timeout {seconds} {machine} -accel tcg -display none -serial stdio -monitor none
        -nic none -no-reboot"""
    with subprocess.Popen([*shlex.split(command), "-kernel", kernel, "-initrd", initramfs],
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True,
                          errors="replace") as guest:
        for line in guest.stdout or ():
            yield line.rstrip()


def show(console: Iterable[str]) -> int:
    """Prints the lines as they come. Returns 0 if the guest's command succeeded."""
    passed = False
    for line in console:
        print(line, flush=True)
        passed |= line == f"{LAST_WORDS} 0"
    return int(not passed)
