#!/usr/bin/env python3
"""What a region of libstallmap costs beside one of PAPI, and how well samples find brief regions.

Needs libpapi-dev, or the path of another libpapi.so: PAPI counts nothing on a CPU that is newer
than its libpfm4. Debian 12's does not know Zen 5; conda-forge's PAPI 7.2 does:

    micromamba create -p ./papi -c conda-forge papi=7.2
    regions.py $PWD/papi/lib/libpapi.so

Exits with 1 if a region costs more than PAPI's.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import BENCH, STALLMAP, compile_c, read, recording

LIBRARY = STALLMAP.parent / "lib" / "regions"
SHARED_EVENTS = ["perf::TASK-CLOCK", "perf::PAGE-FAULTS", "perf::TASK-CLOCK:u"]
SPINS = [30, 1000, 30000, 3000000]


def cost(program: Path, events: str, *papi: str) -> list[float]:
    environment = os.environ | {"STALLMAP_EVENTS": events, "PAPI_EVENTS": events}
    run = subprocess.run([program, LIBRARY / "libstallmap.so", *papi], cwd=program.parent,
                         env=environment, stdout=subprocess.PIPE, text=True)
    if run.returncode:
        sys.exit(f"cannot time {events}; if PAPI does not know this CPU, see --help")
    return [float(line) for line in run.stdout.splitlines() if line.isdigit()]


def compare_costs(work: Path, papi: str) -> bool:
    program = compile_c(BENCH / "region_cost.c", work)
    print(f"\n{'ns for a begin and an end':28} {'stallmap':>9} {'PAPI':>9}")
    cheaper = True
    for event in SHARED_EVENTS:
        ours, theirs = cost(program, event, papi)
        print(f"{event:28} {ours:9.0f} {theirs:9.0f}")
        cheaper &= ours <= theirs
    for label, events in [("the default events", ""), ("time alone", "time")]:
        print(f"{label:28} {cost(program, events)[0]:9.0f}")
    return cheaper


def check_placing(work: Path) -> None:
    """Each region has a function of its own, so a sample in the other's is misplaced."""
    program = compile_c(BENCH.parent / "tests" / "programs" / "marked.c", work,
                        f"-I{BENCH.parent / 'lib' / 'include'}", f"-L{LIBRARY}",
                        f"-Wl,-rpath,{LIBRARY},--no-as-needed", "-lstallmap")
    file = work / "marked.stallmap"
    print(f"{'regions a second':>16} {'samples':>8} {'misplaced':>10} {'unknown':>8}")
    for spins in SPINS:
        subprocess.run(recording([program, "alternate", str(spins), "1000"], file, "--no-trace"),
                       env=os.environ | {"STALLMAP_EVENTS": "time"}, capture_output=True,
                       check=True)
        report = read("report", file)
        regions = {region["name"]: region for region in report["regions"]}
        misplaced = 0.0
        for name, other in [("heavy", "spin_light"), ("light", "spin_heavy")]:
            part = read("report", file, "--region", name)
            misplaced += part["recording"]["samples"] * sum(
                function["self"] for function in part["functions"] if function["name"] == other)
        rate = 2 * regions["heavy"]["calls"] / report["recording"]["cpu_seconds"]
        print(f"{rate:16,.0f} {report['recording']['samples']:8} {misplaced:10.0f} "
              f"{regions.get('[unknown]', {'total': 0})['total']:8.1%}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("libpapi", nargs="?", default="libpapi.so")
    papi = parser.parse_args().libpapi
    with tempfile.TemporaryDirectory() as folder:
        check_placing(Path(folder))
        cheaper = compare_costs(Path(folder), papi)
    return 0 if cheaper else 1


if __name__ == "__main__":
    sys.exit(main())
