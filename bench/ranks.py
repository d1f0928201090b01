#!/usr/bin/env python3
"""Records four Open MPI ranks of examples/stencil.c, and looks for the imbalance planted there.

Rank 3 does three times the others' work in `react`, so that function's imbalance is 50%. Run with
even shares, it must show none. The ranks talk through shared memory only.
"""

import subprocess
import tempfile
from pathlib import Path

from measuring import BENCH, STALLMAP, Json, read

MPIRUN = ("mpirun --allow-run-as-root --oversubscribe --mca plm isolated --mca pml ob1 "
          "--mca btl self,vader --mca oob_tcp_if_include lo -n 4").split()
PLANTED, TOLERANCE = 0.5, 0.1


def run(program: Path, case: str) -> tuple[Json, Json]:
    """The imbalance of the whole, and of the most uneven function."""
    folder = program.parent / case
    subprocess.run([*MPIRUN, STALLMAP, "record", "-o", f"{folder}/", program, case], check=True,
                   capture_output=True)
    report = read("report", folder)
    whole, top = report["imbalance"], report["imbalance"]["functions"][0]
    for key in "cpu", "work":
        print(f"{case:7}{key:>5} seconds:",
              *(f"{rank[key + '_seconds']:.2f}" for rank in report["ranks"]))
    print(f"{case:7} imbalance {whole['imbalance']:.0%} (stands out: {whole['matters']}); in "
          f"{top['name']} {top['imbalance']:.0%}, on rank {top['busiest']} ({top['matters']})")
    return whole, top


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        program = Path(work, "stencil")
        subprocess.run(["mpicc", "-O2", "-g", BENCH.parent / "examples" / "stencil.c", "-o",
                        program, "-lm"], check=True)
        whole, top = run(program, "uneven")
        found = (whole["matters"] and whole["busiest"] == 3 and top["name"].startswith("react")
                 and abs(top["imbalance"] - PLANTED) <= TOLERANCE)
        whole, top = run(program, "even")
    raise SystemExit(not found or whole["matters"] or top["matters"])


if __name__ == "__main__":
    main()
