"""Builds, lints, and runs the tests both plain and under AddressSanitizer and UBSan; and on
arm64, where QEMU and a cross compiler are installed.

The last line counts the builds, the linters and the individual test cases.
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lint
import suites
from tally import ROOT, Tally


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/test", description=__doc__)
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--lint", nargs="*", type=Path, metavar="PATH",
                      help="only the linters, on all files or on these (relative to the root)")
    only.add_argument("--tests", action="store_true", help="only the tests")
    only.add_argument("--quick", action="store_true",
                      help="only the tests, without sanitizers or QEMU")
    arguments = parser.parse_args()
    for path in arguments.lint or []:
        if not (ROOT / path).exists() or not (ROOT / path).resolve().is_relative_to(ROOT):
            parser.error(f"the project has no {path}")
    return arguments


def check(arguments: argparse.Namespace) -> Tally:
    total = suites.compile_all(suites.PLAIN)
    if total.failed:
        return total
    if arguments.lint is not None:
        return total + lint.run(arguments.lint)
    if arguments.quick:
        return total + suites.run(suites.PLAIN)
    # The guest has one core and a clock of its own, so other work goes on beside it.
    with ThreadPoolExecutor() as pool:
        guest = pool.submit(suites.run_on_arm64)
        if not arguments.tests:
            total += lint.run([])
        sanitized = suites.compile_all(suites.SANITIZED)
        total += sanitized + guest.result()
    total += suites.run(suites.PLAIN)
    return total if sanitized.failed else total + suites.run(suites.SANITIZED)


def main() -> int:
    total = check(parse_arguments())
    print(total)
    return 1 if total.failed else 0


if __name__ == "__main__":
    sys.exit(main())
