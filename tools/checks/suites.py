"""Builds and runs the test programs, and counts their cases."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass

from tally import ROOT, Tally, announce, complaints, step

EXIT_SKIPPED = 77
ENVIRONMENT = {
    "CMOCKA_MESSAGE_OUTPUT": "stdout",
    "G_SLICE": "always-malloc",  # GLib's own allocator would hide errors and leaks
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
}


@dataclass(frozen=True)
class Build:
    name: str
    folder: str
    options: tuple[str, ...] = ()


PLAIN = Build("plain", "build")
SANITIZED = Build("sanitized", "build-sanitized",
                  ("-Db_sanitize=address,undefined", "-Db_lundef=false", "-Doptimization=1"))


def compile_all(build: Build) -> Tally:
    again = ["--reconfigure"] if (ROOT / build.folder / "build.ninja").exists() else []
    setup = ["meson", "setup", *again, build.folder, "-Dtests=true", *build.options]
    ninja = ["ninja", "--quiet", "-C", build.folder]
    return step(f"{build.name} build", complaints(setup) or complaints(ninja))


def count_cases(output: str, status: int) -> Tally:
    """Counts by cmocka's output. A program that prints no cases counts as one."""
    started = len(re.findall(r"\[ RUN +\] ", output))
    passed = len(re.findall(r"\[ +OK \] ", output))
    # Each group ends with a summary, and a total may follow; only the summaries count.
    skipped = sum(map(int, re.findall(r"\[  SKIPPED \] (\d+) test\(s\), listed", output)))
    unfinished = max(started - passed - skipped, 0)
    if status == EXIT_SKIPPED:
        return Tally(passed, 0, max(skipped + unfinished, 1))
    if status != 0:
        return Tally(passed, max(unfinished, 1), skipped)
    return Tally(passed if started else 1, unfinished, skipped)


def run(build: Build) -> Tally:
    os.environ.update(ENVIRONMENT)
    log = ROOT / build.folder / "meson-logs" / "testlog.json"
    log.unlink(missing_ok=True)
    problems = complaints(["meson", "test", "-C", build.folder])
    total = Tally()
    for line in log.read_text().splitlines() if log.exists() else []:
        suite = json.loads(line)
        output = suite.get("stdout", "") + suite.get("stderr", "")
        # A program that ran out of time can still have exited with 0.
        status = suite["returncode"] or int(suite["result"] not in ("OK", "SKIP"))
        total += announce(f"{build.name} {suite['name']}", count_cases(output, status),
                          f"{output}\n{suite['result']}, status {suite['returncode']}")
    if problems and not total.failed:
        total += step(f"{build.name} tests", problems)
    return total


def run_on_arm64() -> Tally:
    result = subprocess.run([sys.executable, "-B", "tests/guest/arm64.py"], cwd=ROOT, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
    reason = f": {result.stdout.splitlines()[-1]}" if result.returncode == EXIT_SKIPPED else ""
    return announce(f"arm64 guest{reason}", count_cases(result.stdout, result.returncode),
                    result.stdout)
