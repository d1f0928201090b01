"""The four real programs that the benchmarks run. They need sqlite3, xz-utils and libstb-dev."""

import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from measuring import BENCH, Command, timed

ORDER_ROWS, PYTHON_ROUNDS, XZ_INPUT_BYTES = 1_000_000, 40, 10_000_000
MOST_TABLES = 3  # times the rows; a longer run fills the table again
SMALL_UNIT = ["image", "truetype"]
LARGE_UNIT = [*SMALL_UNIT, "image_write", "image_resize", "dxt", "sprintf", "vorbis"]
LONGEST_TRIAL_SECONDS = 6
LARGE_TO_SMALL = 2  # in time to compile


@dataclass
class Program:
    name: str
    command: Command
    stdin: Path | None = None


def sqlite3(work: Path, size: float) -> Program:
    repeats = int(size // MOST_TABLES) + 1
    script = (BENCH / "workloads" / "orders.sql").read_text().replace(
        f"< {ORDER_ROWS})", f"< {round(ORDER_ROWS * size / repeats)})")
    (work / "orders.sql").write_text("DROP TABLE orders;\n".join([script] * repeats))
    return Program("sqlite3", ["sqlite3"], work / "orders.sql")


def python3(_: Path, size: float) -> Program:
    return Program("python3", ["/usr/bin/python3", BENCH / "workloads" / "records.py",
                               str(max(round(PYTHON_ROUNDS * size), 1))])


def xz(work: Path, size: float) -> Program:
    compiler = subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip()
    sample = Path(compiler).read_bytes()[:XZ_INPUT_BYTES]  # longer than xz's dictionary
    (work / "input.bin").write_bytes((sample * (int(size) + 1))[:round(len(sample) * size)])
    return Program("xz", ["xz", "-6", "-c", work / "input.bin"])


def gcc(work: Path, size: float) -> Program:
    """A long run compiles one file many times over, each in its own process, as a build does."""
    units = round(size / LARGE_TO_SMALL)
    (work / "large.c").write_text("".join(
        f"#define STB_{name.upper()}_IMPLEMENTATION\n#include <stb/stb_{name}.h>\n"
        for name in (LARGE_UNIT if units else SMALL_UNIT)))
    command: Command = ["gcc", "-O2", "-S", "-o", "-", work / "large.c"]
    if units > 1:
        command = ["sh", "-c", f'for _ in $(seq {units}); do "$@"; done', "sh", *command]
    return Program("gcc", command)


MAKERS: list[Callable[[Path, float], Program]] = [sqlite3, python3, xz, gcc]


def lasting(make: Callable[[Path, float], Program], work: Path, seconds: float) -> Program:
    """Time does not grow in proportion to size, so the size is corrected twice."""
    size = 1.0
    for _ in range(2):
        trial = make(work, size)
        size *= min(seconds, LONGEST_TRIAL_SECONDS) / timed(trial.command, trial.stdin)[0]
    return make(work, size * max(seconds / LONGEST_TRIAL_SECONDS, 1))


def real_programs(work: Path, names: Sequence[str] = (), seconds: float = 0) -> list[Program]:
    """All of them or those named, with their inputs written to `work`. With `seconds`, each is
    sized to run about that long."""
    return [lasting(make, work, seconds) if seconds else make(work, 1)
            for make in MAKERS if not names or make.__name__ in names]
