"""Runs rival commands in shuffled rounds, and gives ratios within rounds with their spread."""

import os
import random
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from measuring import Command


@dataclass
class Cost:
    """Of a command and of every process that it waited for."""

    wall: float
    cpu: float


def cost_of(command: Command, stdin: Path | None = None) -> Cost:
    with open(stdin or os.devnull, "rb") as source:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdin=source, stdout=subprocess.DEVNULL,
                                 stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return Cost(wall, usage.ru_utime + usage.ru_stime)


def peak_mebibytes(command: Command) -> float:
    """Through a small parent, since a child's peak starts at its parent's size."""
    result = subprocess.run(["/usr/bin/time", "-f", "%M", *command], stdout=subprocess.DEVNULL,
                            stderr=subprocess.PIPE, text=True, check=True)
    return int(result.stderr.split()[-1]) / 1024


def run_rounds(ways: Mapping[str, Callable[[], Command]], rounds: int,
               stdin: Path | None = None) -> dict[str, list[Cost]]:
    costs: dict[str, list[Cost]] = {way: [] for way in ways}
    for _ in range(rounds):
        for way in random.sample(list(ways), len(ways)):
            costs[way].append(cost_of(ways[way](), stdin))
    return costs


def spread(values: Iterable[float], digits: int = 2) -> str:
    ordered = sorted(values)
    return (f"{median(ordered):.{digits}f} "
            f"({ordered[0]:.{digits}f} to {ordered[-1]:.{digits}f})")


def print_ratios(title: str, costs: Mapping[str, list[Cost]], base: str) -> None:
    print(f"\n{title}: median (least to most) of {len(costs[base])} rounds\n"
          f"  {'':22}{'seconds':>9}   {'wall / ' + base:26}CPU of all processes / {base}")
    for way, runs in costs.items():
        pairs = list(zip(runs, costs[base]))
        ratios = "" if way == base else (f"{spread(a.wall / b.wall for a, b in pairs):26}"
                                         f"{spread(a.cpu / b.cpu for a, b in pairs)}")
        print(f"  {way:22}{median(run.wall for run in runs):9.3f}   {ratios}", flush=True)
