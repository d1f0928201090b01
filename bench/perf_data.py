"""Makes large perf.data files: one with perf, and a longer one from that."""

import struct
import subprocess
from array import array
from pathlib import Path

from measuring import BENCH

SAMPLE, SAMPLE_TIME_WORD = 9, 3  # after the header, the address and the thread
FINISHED_ROUND = 68
DATA_SECTION = 40  # where the header gives its offset and size
FREQUENCY = 40_000
MARGIN = 1.03


def record(work: Path, samples: int) -> Path:
    """At least that many stacks of a C++ program that has frame pointers."""
    program, path = work / "varied", work / "stacks.data"
    subprocess.run(["g++", "-O2", "-g", "-fno-omit-frame-pointer", BENCH / "stacks" / "varied.cpp",
                    "-o", program], check=True)
    seconds, delivered = samples / FREQUENCY, samples
    while True:  # A busy VM delivers fewer than were asked for.
        seconds *= MARGIN * samples / delivered
        subprocess.run(["perf", "record", "--quiet", "--no-buildid-cache", "-g", "-e", "cpu-clock",
                        "-F", str(FREQUENCY), "-o", path, program, str(seconds)], check=True)
        whole = path.read_bytes()
        start, size = struct.unpack_from("<QQ", whole, DATA_SECTION)
        delivered = len(samples_and_rounds(whole[start:start + size])[1])
        if delivered >= samples:
            return path


def samples_and_rounds(data: bytes) -> tuple["array[int]", list[int]]:
    """Those records as words, and where the samples' times are among them."""
    words, times, at = array("Q"), [], 0
    while at < len(data):
        kind, _, size = struct.unpack_from("<IHH", data, at)
        if kind == SAMPLE:
            times.append(len(words) + SAMPLE_TIME_WORD)
        if kind in (SAMPLE, FINISHED_ROUND):
            words.frombytes(data[at:at + size])
        at += size
    return words, times


def lengthen(path: Path, factor: int) -> Path:
    """A file in which the same samples come again, later each time."""
    whole = bytearray(path.read_bytes())
    start, size = struct.unpack_from("<QQ", whole, DATA_SECTION)
    words, times = samples_and_rounds(bytes(whole[start:start + size]))
    added = (factor - 1) * len(words) * words.itemsize
    struct.pack_into("<Q", whole, DATA_SECTION + 8, size + added)
    features = int.from_bytes(whole[72:104], "little").bit_count()
    for entry in range(start + size, start + size + 16 * features, 16):
        struct.pack_into("<Q", whole, entry, struct.unpack_from("<Q", whole, entry)[0] + added)
    duration = words[times[-1]] - words[times[0]] + 1
    longer = path.with_suffix(".longer")
    with open(longer, "wb") as out:
        out.write(whole[:start + size])
        for _ in range(factor - 1):
            for index in times:
                words[index] += duration
            out.write(words)
        out.write(whole[start + size:])
    return longer
