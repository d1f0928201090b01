#!/usr/bin/env python3
"""Runs stallmap beside other tools on the same work, and prints ratios with their spread.

It needs linux-perf, valgrind, heaptrack, llvm-19 and hyperfine. All contests take about two hours.
"""

import argparse
import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import perf_data
from measuring import BENCH, STALLMAP, Command, compile_c, read, recording
from real_programs import Program, real_programs
from rounds import cost_of, peak_mebibytes, print_ratios, run_rounds

Options = argparse.Namespace
Ways = dict[str, Callable[[], Command]]
HERTZ = "997"
LONG_SECONDS, LONG_ROUNDS = 30, 3  # longer runs take fewer ways and, without --pairs, rounds
SLOW_TOOL_ROUNDS = 3
PERF_PATIENCE_SECONDS = "60"


def perf_record(command: Command, file: Path, *options: str) -> Command:
    file.unlink(missing_ok=True)
    return ["perf", "record", "--no-buildid-cache", "-o", file, *options, "--", *command]


def race_recorders(program: Program, seconds: float, work: Path, options: Options) -> None:
    long = seconds >= LONG_SECONDS
    with_peers = not long and not options.pairs
    rounds = min(options.rounds, LONG_ROUNDS) if long and not options.pairs else options.rounds
    command, file = program.command, work / "default.stallmap"
    ways: Ways = {"native": lambda: command, "stallmap": lambda: recording(command, file)}
    if with_peers:
        ways |= {"native again": lambda: command,
                 "stallmap --no-trace": lambda: recording(command, work / "plain", "--no-trace"),
                 "perf, dwarf stacks": lambda: perf_record(command, work / "perf.data", "-F", HERTZ,
                                                           "--call-graph", "dwarf")}
    print_ratios(f"Recording {program.name} for {seconds:g} s",
                 run_rounds(ways, rounds, program.stdin), "native")
    cpu_seconds = read("report", file)["recording"]["cpu_seconds"]
    print(f"  report in {cost_of([STALLMAP, 'report', file]).wall:.2f} s; "
          f"{file.stat().st_size / 1e6 / cpu_seconds:.2f} MB a CPU-second", end="")
    print(f", perf {(work / 'perf.data').stat().st_size / 1e6 / cpu_seconds:.1f}"
          if with_peers else "", flush=True)


def record(work: Path, options: Options) -> None:
    for seconds in options.seconds:
        for program in real_programs(work, options.programs, seconds):
            race_recorders(program, seconds, work, options)


def start(work: Path, options: Options) -> None:
    os.chdir(work)
    ways: Ways = {"perf record": lambda: perf_record(["true"], work / "true.data"),
                  "stallmap": lambda: [STALLMAP, "true"]}
    print_ratios("Profiling `true`", run_rounds(ways, 3 * options.rounds), "perf record")


def simulate(work: Path, options: Options) -> None:
    def valgrind(tool: str, command: Command, *more: str) -> Command:
        return ["valgrind", f"--tool={tool}", f"--{tool}-out-file={work / tool}", *more, *command]

    program, = real_programs(work, ["sqlite3"], 0.5)
    command = program.command
    ways: Ways = {
        "native": lambda: command,
        "native again": lambda: command,
        "stallmap": lambda: recording(command, work / "default"),
        "cachegrind": lambda: valgrind("cachegrind", command, "--cache-sim=yes",
                                       "--branch-sim=yes"),
        "stallmap --exact": lambda: recording(command, work / "exact", "--exact"),
        "callgrind": lambda: valgrind("callgrind", command),
        "stallmap --heap": lambda: recording(command, work / "heap", "--heap"),
        "stallmap --heap=exact": lambda: recording(command, work / "heap", "--heap=exact"),
        "DHAT": lambda: valgrind("dhat", command),
        "heaptrack": lambda: ["heaptrack", "-o", work / "heaptrack", *command],
    }
    print_ratios("Causes, counts and the heap of sqlite3",
                 run_rounds(ways, min(options.rounds, SLOW_TOOL_ROUNDS), program.stdin), "native")


def predict(work: Path, options: Options) -> None:
    source = work / "dot.c"
    source.write_text("double dot(const double *a, const double *b, int n)\n"
                      "{ double s = 0; for (int i = 0; i < n; i++) s += a[i] * b[i]; return s; }\n")
    subprocess.run(["gcc", "-O2", "-S", source, "-o", work / "dot.s"], check=True)
    library = compile_c(source, work, "-shared")
    ways: Ways = {
        "llvm-mca": lambda: ["llvm-mca-19", "-mcpu=znver4", work / "dot.s"],
        "stallmap pipeline": lambda: [STALLMAP, "pipeline", "--binary", library, "-f", "dot",
                                      "--cpu", "znver4"]}
    print_ratios("Predicting a loop", run_rounds(ways, 3 * options.rounds), "llvm-mca")


def compare(_: Path, options: Options) -> None:
    python = ["/usr/bin/python3", str(BENCH / "workloads" / "records.py")]
    commands = [shlex.join([*python, rounds]) for rounds in ("1", "2")]
    ways: Ways = {"hyperfine": lambda: ["hyperfine", "--shell=none", *commands],
                  "stallmap compare": lambda: [STALLMAP, "compare", *commands]}
    print_ratios("Telling two commands apart", run_rounds(ways, options.rounds), "hyperfine")


def report(work: Path, options: Options) -> None:
    file = perf_data.record(work, 1_000_000)
    longer = perf_data.lengthen(file, 10)
    perf: Command = ["perf", "report", "--stdio", "-i", file]
    ways: Ways = {"perf --children": lambda: [*perf, "--children"],
                  "stallmap": lambda: [STALLMAP, "report", file],
                  "stallmap --callers": lambda: [STALLMAP, "report", file, "--callers", "malloc"],
                  "stallmap --by line": lambda: [STALLMAP, "report", file, "--by", "line"],
                  "stallmap, ten times": lambda: [STALLMAP, "report", longer]}
    samples = [read("report", path)["recording"]["samples"] for path in (file, longer)]
    print_ratios(f"Reading {samples[0]:,} stacks, and {samples[1]:,}",
                 run_rounds(ways, options.rounds), "perf --children")
    print("  peak MiB:", ", ".join(f"{way} {peak_mebibytes(make()):.0f}"
                                   for way, make in ways.items()))
    try:
        by_line = cost_of(["timeout", PERF_PATIENCE_SECONDS, *perf, "--no-children", "-g", "none",
                           "--sort", "srcline"])
        print(f"  perf by source line: {by_line.wall:.1f} s")
    except subprocess.CalledProcessError:
        print(f"  perf by source line: no answer in {PERF_PATIENCE_SECONDS} s")


CONTESTS = {contest.__name__: contest
            for contest in (start, predict, compare, report, simulate, record)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CONTESTS, default=list(CONTESTS))
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", nargs="+", type=float, default=[2, 5.5, 60],
                        help="the lengths of the runs that are recorded")
    parser.add_argument("--programs", nargs="+", default=[], help="record only these")
    parser.add_argument("--pairs", action="store_true",
                        help="record beside a native run alone, for more rounds in the same time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        for name in options.only:
            CONTESTS[name](Path(work), options)


if __name__ == "__main__":
    main()
