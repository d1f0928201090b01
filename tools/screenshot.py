#!/usr/bin/env python3
"""Retakes docs/report.png from a recording of the example. Run it on an idle machine."""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests" / "report"))
from browser import Browser  # noqa: E402


def main() -> None:
    stallmap = str(ROOT / "build" / "stallmap")
    with tempfile.TemporaryDirectory() as work, Browser() as browser:
        for command in (["gcc", "-O2", "-g", str(ROOT / "examples" / "weblog.c"), "-o", "weblog"],
                        [stallmap, "record", "./weblog"],
                        [stallmap, "report", "--html", "page.html"]):
            subprocess.run(command, cwd=work, check=True, stdout=subprocess.DEVNULL)
        browser.resize(1200, 720)
        browser.call("Emulation.setScrollbarsHidden", hidden=True)
        browser.open(Path(work, "page.html"))
        browser.screenshot(ROOT / "docs" / "report.png")


if __name__ == "__main__":
    main()
