#!/usr/bin/env python3
"""Times `--heap` and `--heap=exact` beside heaptrack: bench/heap.py [ROUNDS]

The program is Python with its own allocator turned off, so that every object is a call of malloc.
It needs heaptrack. Each figure is the median of the ratios within rounds of shuffled runs.
"""

import os
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measuring import BENCH, Command, read, recording
from rounds import print_ratios, run_rounds

PROGRAM: Command = ["/usr/bin/python3", BENCH / "workloads" / "records.py"]
COMPARISONS = [("--heap", "record", 1.05), ("--heap=exact", "heaptrack", 0.5)]


def main(rounds: int, work: Path) -> int:
    os.environ.update(PYTHONMALLOC="malloc", PYTHONHASHSEED="0")
    ways: dict[str, Callable[[], Command]] = {
        "alone": lambda: PROGRAM,
        "record": lambda: recording(PROGRAM, work / "plain"),
        "--heap": lambda: recording(PROGRAM, work / "sampled", "--heap"),
        "--heap=exact": lambda: recording(PROGRAM, work / "exact", "--heap=exact"),
        "heaptrack": lambda: ["heaptrack", "-o", work / "heaptrack", *PROGRAM],
    }
    costs = run_rounds(ways, rounds)
    print_ratios("The heap of python3", costs, "alone")
    exact, sampled = read("heap", work / "exact"), read("heap", work / "sampled")
    for key in ("allocations", "bytes", "peak_bytes"):
        print(f"{key:13} {exact[key]:14,}  sampled {sampled[key] / exact[key] - 1:+.1%}")
    missed = 0
    for way, base, limit in COMPARISONS:
        ratio = statistics.median(a.wall / b.wall for a, b in zip(costs[way], costs[base]))
        print(f"{way} / {base}: {ratio:.3f} (target: under {limit})")
        missed += ratio >= limit
    return missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 3, Path(folder)))
