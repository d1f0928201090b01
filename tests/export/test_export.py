"""Has each format's own reader read an export, and holds what it says against the report."""

import csv
import io
import json
import os
import re
import resource
import shutil
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path
from typing import Any

from fake_perf import Event, Header

MS = 1_000_000
SAMPLES = 3085
HOSTILE = "<img src=x onerror=alert(1)>"
AWKWARD_PATH = '/src/a "b";=c?fn=(9) d.c'
BUILD_ID = "0123456789abcdef0011223344556677ff"
STAND_INS = {"[unknown]": 1 * MS, "[kernel]": 2 * MS}
FORMATS = "folded", "pprof", "firefox", "callgrind", "ctf"

# The members that src/types/profile.ts of firefox-devtools/profiler requires at version 56. A
# column that holds indexes names their table, with a ? if it may be null.
FIREFOX_TABLES: dict[str, dict[str, str]] = {
    "samples": {"stack": "stackTable?", "time": "", "weight": ""},
    "stackTable": {"frame": "frameTable", "prefix": "stackTable?"},
    "frameTable": {"address": "", "inlineDepth": "", "category": "categories?", "subcategory": "",
                   "func": "funcTable", "nativeSymbol": "nativeSymbols?", "innerWindowID": "",
                   "line": "", "column": ""},
    "funcTable": {"name": "strings", "isJS": "", "relevantForJS": "", "resource": "resourceTable",
                  "fileName": "strings?", "lineNumber": "", "columnNumber": ""},
    "resourceTable": {"lib": "libs?", "name": "strings", "host": "strings?", "type": ""},
    "nativeSymbols": {"libIndex": "libs", "address": "", "name": "strings", "functionSize": ""},
    "markers": dict.fromkeys(["data", "name", "startTime", "endTime", "phase", "category"], ""),
}
FIREFOX_THREAD = {"processType", "processStartupTime", "processShutdownTime", "registerTime",
                  "unregisterTime", "pausedRanges", "name", "isMainThread", "pid", "tid"}
FIREFOX_META = {"interval", "startTime", "processType", "product", "stackwalk", "version",
                "preprocessedProfileVersion", "markerSchema"}
FIREFOX_LIB = {"arch", "name", "path", "debugName", "debugPath", "breakpadId", "codeId"}


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.story = subprocess.check_output([os.environ["WRITE_STORY"]])
        (self.folder / "a.stallmap").write_bytes(self.story)

    def attempt(self, *arguments: str, **options: Any) -> subprocess.CompletedProcess[str]:
        return subprocess.run([os.environ["STALLMAP"], *arguments], cwd=self.folder, text=True,
                              capture_output=True, **options)

    def stallmap(self, *arguments: str) -> str:
        result = self.attempt(*arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def export(self, name: str, *options: str) -> Path:
        self.stallmap("export", "--format", name, "-o", name, *options)
        return self.folder / name

    def tool(self, *command: str | Path) -> str:
        if not shutil.which(command[0]):
            self.skipTest(f"there is no {command[0]}")
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def assert_as_reported(self, weights: dict[str, int], kind: str = "self") -> None:
        report = json.loads(self.stallmap("report", "--json"))
        self.assertAlmostEqual(report["recording"]["cpu_seconds"], SAMPLES / 1000)
        expected = {function["name"]: round(function[kind] * SAMPLES) * MS
                    for function in report["functions"] if function[kind]}
        self.assertIn(HOSTILE, expected)
        self.assertEqual({name: ns for name, ns in weights.items() if ns}, expected | STAND_INS)

    def assert_refused(self, complaint: str, status: int, *arguments: str, **options: Any) -> None:
        result = self.attempt(*arguments, **options)
        self.assertEqual((result.returncode, result.stderr.count("\n")), (status, 1), result.stderr)
        self.assertIn(complaint, result.stderr)


class Formats(Case):
    def test_folded(self) -> None:
        self.assertEqual(self.export("folded").read_text().splitlines(), [
            "app;main;parse 20000000",
            "app;main;parse;hash_[i] 30000000",
            "app;main;walk;visit;walk;visit 9000000",
            f"app;main;{HOSTILE} 7000000",
            "app;main;read;vfs_read_[k] 11000000",
            "app;main;parse;[kernel]_[k] 2000000",
            "app;[unknown] 1000000",
            'w:"1";(2) start;parse 3000000000',
            'w:"1";(2) start;=HYPERLINK("x") 5000000'])

    def test_pprof(self) -> None:
        file = self.export("pprof")
        top = self.tool("go", "tool", "pprof", "-top", "-unit=ns", "-noinlines", "-nodefraction=0",
                        file)
        self.assertIn(f"of {SAMPLES * MS}ns total", top)
        self.assertIn(f"Build ID: {BUILD_ID}", top)
        rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)ns +\S+%  (.*)$", top, re.M)
        self.assert_as_reported({name: int(own) for own, _, name in rows})
        self.assert_as_reported({name: int(total) for _, total, name in rows}, "total")
        raw = self.tool("go", "tool", "pprof", "-raw", file)
        self.assertRegex(raw, r"hash /src/hash.h:7 .*\n +parse /src/main.c:10 ")
        self.assertIn(f"{HOSTILE} {AWKWARD_PATH}:5", raw)
        self.assertIn('thread:[w;"1"]', raw)

    def test_callgrind(self) -> None:
        file = self.export("callgrind")
        own = self.tool("callgrind_annotate", "--threshold=100", "--auto=no", file)
        self.assertIn(f"{SAMPLES * MS:,} (100.0%)  PROGRAM TOTALS", own)
        self.assertIn(f"{AWKWARD_PATH}:{HOSTILE}", own)
        self.assertRegex(own, r"30,000,000 .*/src/hash.h:parse")
        row = re.compile(r"^ *([\d,]+) \(.*?%\)  ([^:\n]*):(.*?)(?: \[\S*\])?$", re.M)
        sums: Counter[str] = Counter()
        for cost, _, name in row.findall(own):
            sums[name] += int(cost.replace(",", ""))
        self.assert_as_reported(sums)
        totals = self.tool("callgrind_annotate", "--threshold=100", "--auto=no", "--inclusive=yes",
                           file)
        self.assert_as_reported({name: int(cost.replace(",", ""))
                                 for cost, source, name in row.findall(totals)
                                 if source != "/src/hash.h" and name != "[all]"}, "total")

    def test_ctf(self) -> None:
        text = self.tool("babeltrace2", "--clock-cycles", self.export("ctf"))
        samples = re.findall(r'^\[(\d+)\].* sample: .* weight = (\d+), function = "(.*?)", module',
                             text.replace('\\"', '"').replace("\\?", "?"), re.M)
        sums: Counter[str] = Counter()
        for _, weight, name in samples:
            sums[name] += int(weight)
        self.assert_as_reported(sums)
        self.assertEqual([int(time) for time, _, _ in samples[:4]], [MS, MS, 2 * MS, 2 * MS])
        self.assertIn(f'build_id = "{BUILD_ID}"', text)
        self.assertIn(AWKWARD_PATH.replace('"', '\\"'), text.replace("\\?", "?"))
        self.assertRegex(text, r'"hash", line = 7, inlined = 1 }, \[1\] = { address = \w+, '
                               r'function = "parse", line = 10, inlined = 0')

    def assert_firefox_thread(self, profile: Any, thread: Any) -> None:
        self.assertLessEqual(FIREFOX_THREAD, thread.keys())
        self.assertIsInstance(thread["pid"], str)
        lengths = {table: thread[table]["length"] for table in FIREFOX_TABLES} | {
            "strings": len(profile["shared"]["stringArray"]), "libs": len(profile["libs"]),
            "categories": len(profile["meta"]["categories"])}
        for table, columns in FIREFOX_TABLES.items():
            for column, target in columns.items():
                self.assertEqual(len(thread[table][column]), lengths[table])
                for index in thread[table][column] if target else []:
                    if index is not None or not target.endswith("?"):
                        self.assertIn(index, range(lengths[target.rstrip("?")]))
        for index, prefix in enumerate(thread["stackTable"]["prefix"]):
            self.assertTrue(prefix is None or prefix < index)
        self.assertEqual(thread["samples"]["time"], sorted(thread["samples"]["time"]))

    def test_firefox(self) -> None:
        profile = json.loads(self.export("firefox").read_text())
        strings = profile["shared"]["stringArray"]
        self.assertLessEqual(FIREFOX_META, profile["meta"].keys())
        self.assertIn("grey", [category["color"] for category in profile["meta"]["categories"]])
        self.assertTrue(all(lib.keys() == FIREFOX_LIB for lib in profile["libs"]))
        self.assertEqual(profile["libs"][0]["breakpadId"], "67452301AB89EFCD00112233445566770")
        self.assertIn(AWKWARD_PATH, strings)
        self.assertEqual([thread["name"] for thread in profile["threads"]], ["app", 'w;"1"'])
        sums: Counter[str] = Counter()
        for thread in profile["threads"]:
            self.assert_firefox_thread(profile, thread)
            for stack, weight in zip(thread["samples"]["stack"], thread["samples"]["weight"]):
                symbol = thread["frameTable"]["nativeSymbol"][thread["stackTable"]["frame"][stack]]
                sums[strings[thread["nativeSymbols"]["name"][symbol]]] += round(weight * MS)
        self.assert_as_reported(sums)
        self.assertIn(1, profile["threads"][0]["frameTable"]["inlineDepth"])

    def test_filters_narrow_an_export(self) -> None:
        text = self.stallmap("export", "--format=folded", "-o-", "--thread=app", "--to=0.0105")
        self.assertEqual(text, "app;main;parse 10000000\n")

    def test_several_recordings_are_merged(self) -> None:
        (self.folder / "b.stallmap").write_bytes(self.story)
        files = "a.stallmap", "b.stallmap"
        self.assertIn("app;main;parse 40000000\n", self.export("folded", *files).read_text())
        self.assertEqual(len(json.loads(self.export("firefox", *files).read_text())["threads"]), 4)
        self.assertEqual(self.tool("babeltrace2", self.export("ctf", *files)).count(" sample: "),
                         2 * SAMPLES)

    def test_a_perf_data_may_weigh_events(self) -> None:
        cycles = Event(kind=(0, 0))
        (self.folder / "perf.data").write_bytes(Header([cycles]).file(
            cycles.comm("a\nb"), cycles.mmap(0x1000, 0x1000, '/none/"x";\ny'),
            cycles.sample(0x1100, 10, period=700), cycles.sample(0x1200, 20, period=50)))
        receipt = json.loads(self.stallmap("export", "perf.data", "--format=folded", "-o", "out",
                                           "--json"))
        self.assertEqual((receipt["weight"], receipt["unit"]), (750, "events"))
        self.assertEqual((self.folder / "out").read_text(), 'a?b;["x":?y] 750\n')
        profile = json.loads(self.export("firefox", "perf.data").read_text())
        samples = profile["threads"][0]["samples"]
        self.assertEqual((samples["weight"], samples["weightType"]), ([700, 50], "samples"))
        self.assertIn("750 (100.0%)  PROGRAM TOTALS",
                      self.tool("callgrind_annotate", self.export("callgrind", "perf.data")))
        self.assertIn('unit = "events"', self.tool("babeltrace2", self.export("ctf", "perf.data")))
        top = self.tool("go", "tool", "pprof", "-top", self.export("pprof", "perf.data"))
        self.assertRegex(top, r"(?s)Type: cycles.*of 750 total")


class Destinations(Case):
    def contents(self) -> dict[Path, bytes]:
        return {path: path.read_bytes() if path.is_file() else b""
                for path in self.folder.rglob("*")}

    def test_nothing_precious_is_replaced(self) -> None:
        (self.folder / "link").symlink_to("a.stallmap")
        (self.folder / "split").mkdir()
        (self.folder / "split" / "data").write_bytes(b"PERFILE2")
        (self.folder / "split" / "data.0").write_bytes(b"records")
        before = self.contents()
        for name, output, complaint in [
                ("folded", "a.stallmap", "will not write over"), ("pprof", "link", "will not"),
                ("folded", "split/data.0", "will not write over"), ("firefox", ".", "is a folder"),
                ("ctf", "a.stallmap", "is a folder"), ("ctf", "-", "is a folder"),
                ("ctf", "split", "holds other files"), ("folded", "no/such", "No such file"),
                ("ctf", "no/such", "No such file"), ("folded", "/dev/full", "No space left")]:
            self.assert_refused(complaint, 1, "export", "--format", name, "-o", output)
        self.assert_refused("missing", 1, "export", "missing", "--format=ctf", "-o", "new")
        self.assert_refused("--format takes folded", 2, "export", "--format=svg", "-o", "new")
        self.assert_refused("name the output", 2, "export", "--format=ctf")
        self.assertEqual(self.contents(), before)

    def test_an_export_is_replaced_whole_or_not_at_all(self) -> None:
        def limit_size() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

        for name in FORMATS:
            self.export(name, "--thread=app")
            before = self.contents()
            for keeps_signal_ignored in False, True:
                result = self.attempt("export", "--format", name, "-o", name, preexec_fn=limit_size,
                                      restore_signals=not keeps_signal_ignored)
                self.assertNotEqual(result.returncode, 0)
                self.assertEqual(self.contents(), before)
            self.export(name)
            self.assertEqual(self.contents().keys(), before.keys())
            self.assertNotEqual(self.contents(), before)


class Tables(Case):
    def table(self, *arguments: str) -> list[dict[str, str]]:
        return list(csv.DictReader(io.StringIO(self.stallmap(*arguments)), strict=True))

    def test_a_table_has_the_figures_of_the_json(self) -> None:
        functions = json.loads(self.stallmap("report", "--json"))["functions"]
        rows = self.table("report", "--csv")
        self.assertEqual(
            [(row["name"].lstrip("'"), float(row["self"]), row["cpi"]) for row in rows],
            [(function["name"], function["self"], "") for function in functions])
        self.assertEqual(self.table("report", "--by=thread", "--csv")[0]["name"], 'w;"1"')
        self.assertEqual(self.table("report", "--callers=vfs_read", "--csv")[0]["name"], "read")
        self.assertEqual(self.table("report", "--csv=waits"), [])
        row = self.table("diff", "a.stallmap", "a.stallmap", "--csv")[0]
        self.assertEqual((row["change"], row["samples.a"]), ("0", row["samples.b"]))
        self.assert_refused("takes findings, notices", 1, "report", "--csv=funtcions")

    def test_a_view_with_no_rows_does_not_print_another(self) -> None:
        for view in ("--by=region", "--events"):
            self.assertEqual(self.table("report", view, "--csv"), [])

    def test_stacks_regions_and_the_heap(self) -> None:
        seed = str(Path(__file__).resolve().parents[1] / "recording" / "version-1.bin")
        report = json.loads(self.stallmap("report", seed, "--json"))
        self.assertEqual(self.table("report", seed, "--waits", "--csv")[0]["stack"],
                         " | ".join(frame["function"] for frame in report["waits"][0]["stack"]))
        self.assertEqual(self.table("report", seed, "--by=region", "--csv")[0]["path"],
                         report["regions"][0]["path"])
        site = json.loads(self.stallmap("heap", seed, "--json"))["sites"][0]
        self.assertEqual(int(self.table("heap", seed, "--csv")[0]["bytes"]), site["bytes"])

    def test_no_cell_is_a_formula(self) -> None:
        rows = self.table("report", "--by=line", "--csv")
        self.assertIn("'=HYPERLINK(\"x\")", [row["function"] for row in rows])
        self.assertIn((HOSTILE, AWKWARD_PATH.replace(";=", ";'=")),
                      [(row["function"], row["path"]) for row in rows])


if __name__ == "__main__":
    unittest.main()
