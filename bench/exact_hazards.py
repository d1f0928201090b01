#!/usr/bin/env python3
"""Runs programs alone and then under --exact, and compares output and status.

Every instruction must be counted, unless hazards_exact.tsv gives words of the reason why some are
not. It says `visible` of a program that looks for the tracer's memory, which is there from the
start. `perhaps` before the words allows that reason, and no other.
"""

import argparse
import csv
import json
import shlex
import subprocess
import sys
from pathlib import Path

from measuring import BENCH, STALLMAP
from trials import SKIPPED, Outcome, Trial, finish, load_trials, run_alone, start, workplace

PERHAPS = "perhaps "


def load_reasons() -> dict[str, str]:
    with open(BENCH / "hazards_exact.tsv") as table:
        return {row["name"]: row["untraced"] for row in csv.DictReader(table, delimiter="\t")}


def fault_of(trial: Trial, alone: Outcome, expected: str | None, under: list[str]) -> str | None:
    file = Path("exact.stallmap")
    file.unlink(missing_ok=True)
    recorder = ["stallmap", "record", "--exact", "-o", file.name, "--"]
    outcome = finish(start([*under, *trial.command(recorder)]))
    if outcome != alone:
        return f"differs\n  alone: {alone}\n  recorded: {outcome}"
    report = json.loads(subprocess.check_output(["stallmap", "report", "--json", file]))
    reasons = sorted({untraced["reason"] for untraced in report["untraced"]})
    if expected and expected.startswith(PERHAPS):
        reasons = [reason for reason in reasons if expected.removeprefix(PERHAPS) not in reason]
    elif expected:
        found = any(expected in reason for reason in reasons)
        return None if found else f"lacks the reason '{expected}'; it has {reasons}"
    if reasons or not report["recording"]["instructions"]:
        return f"was not wholly counted: {reasons}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", help="only these; or `hazards`, or `real`")
    parser.add_argument("--under", type=shlex.split, default=[], help="a command to run both under")
    parser.add_argument("--build", type=Path, default=STALLMAP.parent)
    arguments = parser.parse_args()
    reasons = load_reasons()
    trials = [trial for trial in load_trials(arguments.programs)
              if reasons.get(trial.name) != "visible"]
    faults = []
    with workplace(arguments.build, trials):
        for trial in trials:
            if alone := run_alone(trial, arguments.under):
                faults.append(fault_of(trial, alone, reasons.get(trial.name), arguments.under))
                print(f"{trial.name}: {faults[-1] or 'as alone'}", flush=True)
    return SKIPPED if not faults else int(any(faults))


if __name__ == "__main__":
    sys.exit(main())
