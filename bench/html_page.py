#!/usr/bin/env python3
"""Measures the HTML page of a gcc recording, and of a far larger profile: its size, the time to
write it, to open it in Chromium and to show its slowest view, and its network requests.

The large profile has 400,000 samples in 2,000 threads, and 200,000 distinct stacks 24 frames deep,
in all the functions that cc1 exports.
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import BENCH, STALLMAP, recording, timed
from real_programs import real_programs

sys.path += [str(BENCH.parent / "tests" / folder) for folder in ("import", "report")]
import fake_perf as perf  # noqa: E402
from browser import Browser  # noqa: E402

MOST_BYTES, MOST_SECONDS = 10_000_000, 2
SAMPLES, THREADS, DEPTH, BASE = 400_000, 2000, 24, 0x400000


def write_large(path: Path) -> None:
    compiler = Path(subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip())
    listing = subprocess.check_output(["nm", "-D", compiler], text=True).splitlines()
    sites = [int(line.split()[0], 16) + 1 for line in listing if " T " in line]
    event, draw = perf.Event(perf.USUAL | perf.CALLCHAIN), random.Random(1)
    chains = [draw.choices(sites, k=DEPTH)]
    while len(chains) < SAMPLES // 2:
        fresh = draw.randint(1, 6)
        chains.append(draw.choices(sites, k=fresh) + draw.choice(chains)[fresh:])
    records = [event.mmap(BASE, 1 << 28, str(compiler), inode=compiler.stat().st_ino),
               *(event.fork(child + 1, 1) for child in range(THREADS))]
    for index, chain in enumerate(2 * chains):
        records.append(event.sample(chain[0], time=(index + 1) * 100_000, period=1_000_000,
                                    pid=draw.randint(1, THREADS), chain=[perf.IN_USER, *chain]))
    path.write_bytes(perf.Header([event]).file(*records))


def measure(name: str, profile: Path, browser: Browser) -> bool:
    page = profile.with_suffix(".html")
    writing = timed([STALLMAP, "report", profile, "--html", page])[0]
    start = time.perf_counter()
    browser.open(page)
    opening = time.perf_counter() - start
    views = {}
    for route in browser.evaluate(
            "[...document.querySelectorAll('nav a, td a')].slice(1, 9).map((a) => a.hash)"):
        start = time.perf_counter()
        browser.go(route)
        views[route.split("?")[0]] = time.perf_counter() - start
    slowest = max(views, key=lambda route: views[route])
    requests = [url for url in browser.requests if not url.startswith(page.parent.as_uri())]
    size = page.stat().st_size
    print(f"{name}: {size / 1e6:.1f} MB, written in {writing:.1f} s, opens in {opening:.2f} s; "
          f"{slowest} takes {views[slowest]:.2f} s; {len(requests)} network requests, "
          f"{len(browser.problems)} errors")
    return size < MOST_BYTES and opening < MOST_SECONDS and not requests and not browser.problems


def main() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        gcc, large = Path(folder, "gcc.stallmap"), Path(folder, "large.data")
        timed(recording(real_programs(Path(folder), ["gcc"])[0].command, gcc))
        write_large(large)
        with Browser() as browser:
            return all([measure("gcc", gcc, browser), measure("large", large, browser)])


if __name__ == "__main__":
    sys.exit(not main())
