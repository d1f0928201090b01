#!/usr/bin/env python3
"""Merges up to 1,000 recordings of the C compiler, and prints the time and the memory.

The recordings are copies of a few real ones, each with other options, so that their stacks differ.
Copies add no evidence, so only the first row tells how well estimates merge. It needs libstb-dev.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from measuring import STALLMAP, Json, read, recording, timed
from real_programs import real_programs

OPTIONS = ["-O2", "-O1", "-Os", "-Og"]
MOST_MEGABYTES = 1000
MOST_GROWTH = 1.3  # in the time for each recording, between the two largest merges


def record_compiler(work: Path) -> list[Path]:
    command = real_programs(work, ["gcc"])[0].command
    files = [work / f"real{option}.stallmap" for option in OPTIONS]
    for option, file in zip(OPTIONS, files):
        timed(recording([*command, option], file))
    return files


def merge(folder: Path) -> tuple[Json, float, float, float]:
    """The report, its wall and CPU seconds, and its peak in megabytes."""
    start = time.perf_counter()
    with open(folder.with_suffix(".json"), "w+") as output:
        process = subprocess.Popen([STALLMAP, "report", "--json", folder], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if status:
            raise SystemExit("the merge failed")
        output.seek(0)
        return json.load(output), wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024e-6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", type=int, nargs="*", default=[4, 100, 1000])
    counts = parser.parse_args().counts
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        files = record_compiler(work)
        alone = [read("report", file)["recording"] for file in files]
        print(f"each has about {sum(one['samples'] for one in alone) // len(alone)} samples, in "
              f"{sum(file.stat().st_size for file in files) // len(files) // 1000} kB")
        print("recordings  wall s  CPU ms each  peak MB  samples  instructions / their sum")
        costs, passed = [], True
        for count in counts:
            folder = work / str(count)
            folder.mkdir()
            for index in range(count):
                os.link(files[index % len(files)], folder / f"{index}.stallmap")
            report, wall, cpu, megabytes = merge(folder)
            sums = {key: sum(alone[index % len(files)][key] for index in range(count))
                    for key in ("samples", "instructions")}
            exact = report["recording"]["samples"] == sums["samples"]
            print(f"{count:10} {wall:7.1f} {1000 * cpu / count:12.1f} {megabytes:8.0f} "
                  f"{'all' if exact else 'WRONG':>8} "
                  f"{report['recording']['instructions'] / sums['instructions']:13.2f}")
            costs.append(cpu / count)
            passed &= exact and megabytes < MOST_MEGABYTES
    raise SystemExit(not (passed and costs[-1] <= MOST_GROWTH * costs[-2:][0]))


if __name__ == "__main__":
    main()
