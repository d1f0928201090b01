#!/usr/bin/env python3
"""Installs stallmap from a clone of this repository, removes the clone, and uses it as `nobody`.

    bench/install.py package    through scripts/package and dpkg; it is purged afterwards
    bench/install.py source     through scripts/build and meson install, in a temporary prefix

It needs root, and takes a full build of the last commit.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measuring import BENCH, Command


def build(command: Command, folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    return done.stdout.strip()


@contextmanager
def from_package(clone: Path) -> Iterator[Path]:
    if Path("/usr/bin/stallmap").exists():
        raise SystemExit("stallmap is installed already, and this would remove it")
    package = build(["scripts/package"], clone)
    print(f"{package}: {(clone / package).stat().st_size / 1e6:.1f} MB")
    apt = ["apt-get", "-y", "-o", "DPkg::Lock::Timeout=600", "--no-install-recommends"]
    try:
        # A container's dpkg may be told to leave out manuals.
        build([*apt, "-o", "DPkg::Options::=--path-include=/usr/share/*", "install",
               clone / package], clone)
        yield Path("/usr")
    finally:
        build([*apt, "purge", "stallmap"], Path("/"))


@contextmanager
def from_source(clone: Path) -> Iterator[Path]:
    prefix = clone.parent / "prefix"
    build(["meson", "setup", "build", "-Dtests=false", f"--prefix={prefix}"], clone)
    build(["scripts/build"], clone)
    build(["meson", "install", "-C", "build", "--no-rebuild"], clone)
    yield prefix


def use(prefix: Path, home: Path) -> dict[str, bool]:
    libraries = next(prefix.glob("lib*/**/pkgconfig/stallmap.pc")).parent.parent
    environment = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": str(home), "TMPDIR": str(home),
                   "EXAMPLES": f"{prefix}/share/doc/stallmap/examples"}
    if prefix != Path("/usr"):
        environment |= {"PKG_CONFIG_PATH": f"{libraries}/pkgconfig",
                        "LD_LIBRARY_PATH": str(libraries)}

    def shell(script: str) -> str:
        return subprocess.run(["bash", "-ec", script], cwd=home, env=environment, text=True,
                              user="nobody", group="nogroup", extra_groups=[],
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout

    print(shell("cc -O2 -g $EXAMPLES/search.c -o search; stallmap ./search"))
    findings = json.loads(shell("stallmap report --json"))["findings"]
    shell("stallmap record --heap=exact -o heap.stallmap sort $EXAMPLES/search.c")
    return {
        "finds the cause": findings[0]["cause"] == "branch_mispredict",
        "--heap": json.loads(shell("stallmap heap --json heap.stallmap"))["allocations"] > 0,
        "libstallmap": shell("cc $EXAMPLES/regions.c $(pkg-config --cflags --libs stallmap) -lm; "
                             "./a.out >/dev/null 2>&1; echo ran") == "ran\n",
        "man pages": any(prefix.glob("share/man/man1/stallmap-report.1*")),
        "bash": (prefix / "share/bash-completion/completions/stallmap").is_file(),
        "zsh": any(prefix.glob("share/zsh/*/_stallmap")),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("way", choices=["package", "source"])
    install = from_package if parser.parse_args().way == "package" else from_source
    with tempfile.TemporaryDirectory() as name:
        clone, home = Path(name, "clone"), Path(name, "home")
        os.chmod(name, 0o755)
        home.mkdir()
        shutil.chown(home, "nobody")
        build(["git", "clone", BENCH.parent.as_uri(), clone], home)
        with install(clone) as prefix:
            shutil.rmtree(clone)
            results = use(prefix, home)
    for check, passed in results.items():
        print("ok    " if passed else "FAILED", check)
    raise SystemExit(not all(results.values()))


if __name__ == "__main__":
    main()
