"""Builds, lints, and runs the tests both plain and under AddressSanitizer and UBSan; and on
arm64, where QEMU and a cross compiler are installed.

The last line counts the builds, the linters and the individual test cases.
"""

import argparse
import sys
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
    if not arguments.tests and not arguments.quick:
        total += lint.run(arguments.lint or [])
    if arguments.lint is not None:
        return total
    total += suites.run(suites.PLAIN)
    if arguments.quick:
        return total
    total += suites.run_on_arm64()
    built = suites.compile_all(suites.SANITIZED)
    return total + built + (Tally() if built.failed else suites.run(suites.SANITIZED))


def main() -> int:
    total = check(parse_arguments())
    print(total)
    return 1 if total.failed else 0


if __name__ == "__main__":
    sys.exit(main())
