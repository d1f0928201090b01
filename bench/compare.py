#!/usr/bin/env python3
"""How often `compare` and hyperfine claim a difference that is not there, and find one that is.

hyperfine gives no verdict, so it is read in two ways: its "x ± s times faster" with x - s above 1,
and Welch's t test at 5% on its times. It gets as long as `compare` took or its budget, whichever
is more, and runs at least ten times.
"""

import argparse
import contextlib
import json
import math
import multiprocessing
import random
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from measuring import STALLMAP, Json, compile_c, timed

SECONDS = 0.05
SLOWDOWN = 1.05
PROGRAM = """
#include <stdlib.h>
int main(int argc, char **argv)
{
    unsigned long x = argc;
    for (long left = atol(argv[1]); left; left--) {
        x = x * 6364136223846793005UL + 1;
        __asm__ volatile("" : "+r"(x));
    }
}
"""


def burst(seed: int) -> None:
    """Busy for two fifths of the time, in bursts of a tenth of a second to two seconds."""
    chance = random.Random(seed)
    while True:
        time.sleep(chance.uniform(0.15, 3))
        end = time.monotonic() + chance.uniform(0.1, 2)
        while time.monotonic() < end:
            pass


@contextlib.contextmanager
def bursty_load(count: int) -> Iterator[None]:
    workers = [multiprocessing.Process(target=burst, args=(seed,), daemon=True)
               for seed in range(count)]
    for worker in workers:
        worker.start()
    try:
        yield
    finally:
        for worker in workers:
            worker.terminate()
            worker.join()


def steps_for(program: Path) -> int:
    trial = 50_000_000
    return round(trial * SECONDS / min(timed([program, str(trial)])[0] for _ in range(7)))


def sign(difference: float, margin: float) -> str:
    return "slower" if difference > margin else "faster" if difference < -margin else "neither"


def hyperfine(a: str, b: str, budget: float, work: Path) -> tuple[str, str]:
    runs = max(10, round(budget / SECONDS / 2))
    timed(["hyperfine", "-N", "--warmup", "2", "--runs", str(runs), "--export-json",
           work / "times.json", a, b])
    pair: list[Json] = json.loads((work / "times.json").read_text())["results"]
    difference = pair[1]["mean"] - pair[0]["mean"]
    slowest = max(side["mean"] for side in pair)
    spread = slowest * math.hypot(*(side["stddev"] / side["mean"] for side in pair))
    error = math.hypot(*(side["stddev"] for side in pair)) / math.sqrt(runs)
    critical = 1.96 + 2.4 / (runs - 1)  # Student's t, closely
    return sign(difference, spread), sign(difference, critical * error)


def tally(title: str, a: str, b: str, count: int, budget: float | None, work: Path) -> None:
    options = ["--budget", str(budget)] if budget else []
    verdicts: dict[str, Counter[str]] = {
        tool: Counter() for tool in ("stallmap", "hyperfine, x ± s", "hyperfine, t test")}
    seconds = 0.0
    for _ in range(count):
        ours = json.loads(timed([STALLMAP, "compare", "--json", *options, a, b])[1])
        seconds += ours["seconds"]
        theirs = hyperfine(a, b, max(budget or 10, ours["seconds"]), work)
        for counter, verdict in zip(verdicts.values(), (ours["verdict"], *theirs)):
            counter[verdict] += 1
    print(f"{title}: {count} tries; stallmap took {seconds / count:.1f} s each")
    for tool, counter in verdicts.items():
        print(f"  {tool:18} slower {counter['slower']:3}, faster {counter['faster']:3}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for part, count, load in (("same", 100, multiprocessing.cpu_count()), ("slower", 20, 0)):
        parser.add_argument(f"--{part}", type=int, default=count, metavar="TRIES")
        parser.add_argument(f"--{part}-budget", type=float, metavar="SECONDS")
        parser.add_argument(f"--{part}-load", type=int, default=load, metavar="PROCESSES")
    options = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        (work / "steps.c").write_text(PROGRAM)
        program = compile_c(work / "steps.c", work)
        steps = steps_for(program)
        for part, title, factor in (("same", "A command and itself", 1.0),
                                    ("slower", "B does 5% more", SLOWDOWN)):
            if options[part]:
                with bursty_load(options[f"{part}_load"]):
                    tally(f"{title}, beside {options[f'{part}_load']} bursty processes",
                          f"{program} {steps}", f"{program} {round(steps * factor)}",
                          options[part], options[f"{part}_budget"], work)


if __name__ == "__main__":
    main()
