#!/usr/bin/env python3
"""Checks that `diff` puts a removed cause first, and flags nothing between runs of one program."""

import argparse
import itertools
import tempfile
from pathlib import Path

from measuring import BENCH, Case, Command, Json, load_cases, read, recording, timed
from real_programs import real_programs


def record(command: Command, file: Path, stdin: Path | None = None) -> Path:
    if not file.exists():
        timed(recording(command, file), stdin)
    return file


def flagged(diff: Json) -> list[str]:
    changes = [(function["name"], function) for function in diff["functions"]]
    changes += [(finding["cause"], finding) for finding in diff["findings"]]
    changes += [*diff["topdown"].items(), ("kernel", diff["kernel"])]
    return [name for name, change in changes if change["verdict"] != "within_noise"]


def false_alarms(runs: list[Path]) -> tuple[int, int]:
    """How many pairs of the runs flag anything, and how many pairs there are."""
    alarms = [flagged(read("diff", a, b)) for a, b in itertools.combinations(runs, 2)]
    names = sorted({name for alarm in alarms for name in alarm})
    print(f"{sum(map(bool, alarms))} of {len(alarms)} reruns flagged", *names[:5], flush=True)
    return sum(map(bool, alarms)), len(alarms)


def puts_cause_first(case: Case, slow: Path, fixed: Path) -> tuple[bool, bool]:
    """Whether it is first, and whether it is marked too."""
    first: Json = next(iter(read("diff", slow, fixed)["findings"]), {})
    right = first.get("function") == case.name and first["cause"] in case.causes
    words = " ".join(str(first.get(key)) for key in ("cause", "function", "verdict"))
    print(f"{case.name:14} {words:45}{' *'[not right]} ", end="")
    return right, right and first["verdict"] == "faster"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these cases or programs")
    parser.add_argument("--real", action="store_true", help="real programs, not the workloads")
    parser.add_argument("--runs", type=int, default=2, help="recordings of each")
    parser.add_argument("--keep", type=Path, help="a folder of recordings to add to and reuse")
    arguments = parser.parse_args()
    alarms, right = [], []
    with tempfile.TemporaryDirectory() as temporary:
        work = arguments.keep or Path(temporary)
        numbers = range(arguments.runs)
        for program in real_programs(work, arguments.names) if arguments.real else []:
            print(f"{program.name:14} ", end="")
            alarms.append(false_alarms([
                record(program.command, work / f"{program.name}-{run}.stallmap", program.stdin)
                for run in numbers]))
        for case in [] if arguments.real else load_cases(BENCH / "workloads", work,
                                                         arguments.names):
            runs = [record(case.command(), work / f"{case.name}-{run}.stallmap") for run in numbers]
            fixed = record(case.command(True), work / f"{case.name}-fixed.stallmap")
            right.append(puts_cause_first(case, runs[0], fixed))
            alarms.append(false_alarms(runs))
    if right:
        first, marked = map(sum, zip(*right))
        print(f"the removed cause is first in {first} of {len(right)}, and marked in {marked}")
    print("something is flagged in {} of {} pairs of reruns".format(*map(sum, zip(*alarms))))


if __name__ == "__main__":
    main()
