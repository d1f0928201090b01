"""Uses the HTML pages in Chromium, as a reader would."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import fake_perf as perf
from browser import CHROMIUM, Browser

IMAGE = "<img src=x onerror=alert(1)>"
FOLDER = "a \"b\" 'c'\n</script><!--\udcff"
SOURCE = """long walk(struct node *n) {
    long sum = 0;
    for (; n; n = next(n))
        sum += n->value;
    return sum;
}
node *next(node *n) { return n->next; }
"""
PROGRAM = """
void leaf(void) { /* </script><b>bold</b> */ }
void other(void) { }
void _start(void) { }
"""
EVENT = perf.Event(perf.USUAL | perf.CALLCHAIN)
MS = 1_000_000
SEED = Path(__file__).resolve().parents[1] / "recording" / "version-1.bin"
on_x86 = unittest.skipUnless(platform.machine() == "x86_64", "only x86-64 code is listed")


class Pages(unittest.TestCase):
    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = cls.enterClassContext(Browser())
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        (cls.folder / "walk.c").write_text(SOURCE)
        cls.scene = cls.folder / "scene.html"
        cls.scene.write_bytes(
            subprocess.check_output([os.environ["WRITE_PAGE"], cls.folder / "walk.c"]))
        cls.build()

    @classmethod
    def build(cls) -> None:
        """A program with markup in a function's name, in its source, and in both their paths."""
        place = cls.folder / FOLDER
        place.mkdir(parents=True)
        (place / "a.c").write_text(PROGRAM)
        cls.program = place / "app"
        subprocess.run(["gcc", "-g", "-nostdlib", "-static", "a.c", "-o", "app"], cwd=place,
                       check=True)
        listing = subprocess.check_output(["nm", cls.program], text=True).splitlines()
        cls.at = {line.split()[2]: int(line.split()[0], 16) for line in listing}
        subprocess.run(["objcopy", "--redefine-sym", f"leaf={IMAGE}", cls.program], check=True)

    def tearDown(self) -> None:
        problems, self.browser.problems = self.browser.problems, []
        self.assertEqual(problems, [])
        for url in self.browser.requests:
            self.assertRegex(url, r"^file://.*\.html(#|$)")

    def stallmap(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run([os.environ["STALLMAP"], *arguments], cwd=self.folder, text=True,
                              capture_output=True, errors="replace", stdin=subprocess.DEVNULL)

    def show(self, *arguments: str | Path, route: str = "") -> str:
        """Writes a page and opens it. Gives what stallmap said."""
        result = self.stallmap(*arguments, "--html", "page.html")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.browser.open(self.folder / "page.html", route)
        return result.stderr

    def profile(self, name: str, *phases: tuple[Sequence[str], int], threads: int = 0,
                event: perf.Event = EVENT) -> str:
        """Each phase is a stack, innermost first, and its count of samples."""
        records = [event.mmap(0x400000, 0x10000, str(self.program),
                              inode=self.program.stat().st_ino), event.comm(IMAGE[:15])]
        records += [event.fork(child, 1) for child in range(1, threads + 1)]
        stacks = [stack for stack, count in phases for _ in range(count)]
        for index, stack in enumerate(stacks):
            chain = [self.at[function] + 1 for function in stack]
            records.append(event.sample(
                chain[0], time=(index + 1) * MS, period=MS, chain=[perf.IN_USER, *chain],
                pid=index % threads + 1 if threads else perf.PID,
                address=0x8000, weight=100 + 200 * (index % 4 == 0), source=2))
        (self.folder / name).write_bytes(perf.Header([event], platform.machine()).file(*records))
        return name

    def usual_profile(self) -> str:
        return self.profile("usual.data", (["leaf", "_start"], 300), (["other", "_start"], 100))

    def text(self, selector: str = "main") -> str:
        return "\n".join(self.browser.texts(selector))

    def tour(self) -> dict[str, str]:
        """The text of every tab, and of the first function that the second links to."""
        routes = self.browser.evaluate("[...document.querySelectorAll('nav a')].map(a => a.hash)")
        texts = {}
        for route in routes:
            self.browser.go(route)
            texts[route] = self.text("main > :not(:has(.glossary))")
            if route == routes[1] and self.browser.texts("td a"):
                self.browser.on("td a", "click()")
                texts["#function"] = self.text()
            self.assertEqual(self.browser.texts("img, main script, .pane b"), [])
        for route, text in texts.items():
            self.assertRegex(text, r"\w", route)
            self.assertNotRegex(text, r"undefined|NaN|Infinity|\[object|null", route)
        return texts

    def test_it_opens_on_the_findings_and_marks_estimates(self) -> None:
        self.browser.open(self.scene)
        self.assertEqual(self.browser.texts(".cost b"), ["~68%", "~12%", "10%"])
        self.assertEqual(self.browser.texts(".cost .estimate"), ["~68%", "~12%"])
        self.assertEqual(self.browser.texts(".finding h3")[:2], [
            "Memory latency in walk",
            "Branch mispredict in void store::Index<…>::lookup<…>(…) const"])
        self.browser.on(".finding .term:not(.cost *)", "focus()")
        self.assertIn("loads miss the cache", self.text("#tip"))
        self.tour()

    def test_highlights_lead_down_to_the_cause(self) -> None:
        self.browser.open(self.scene, "#functions")
        for depth, column in enumerate(["backend_bound", "memory_bound"], start=2):
            self.browser.on(f"[data-column={column}]", "focus()")
            self.browser.press("Enter")
            self.assertEqual(self.browser.texts("tbody tr:first-child .matters"), ["~98%"] * depth)
        self.assertIn("Memory latency", self.browser.texts("th"))
        self.browser.on("th:nth-child(3) button", "click()")
        self.assertEqual(self.browser.texts("tbody a")[0], "main")
        self.browser.press("/", *"WAL")
        self.assertEqual(self.browser.texts("tbody a"), ["walk"])

    def test_measured_classes_open_down_to_dram_beside_estimated_causes(self) -> None:
        start, rest = self.scene.read_text().split('id="data">')
        data, end = json.loads(rest[:rest.index("<")]), rest[rest.index("<"):]
        functions = data["report"]["functions"]["$columns"]
        functions["topdown"][0]["basis"] = "measured"
        levels = {"l1_bound": 0.05, "l3_miss_bound": 0.9}
        data["counters"] = {
            "tree": [{"name": name, "parent": "memory_bound", "meaning": "x"} for name in levels],
            "parts": [{"id": functions["id"][0], "classes": [
                {"name": name, "share": share, "high": share > 0.1}
                for name, share in levels.items()]}]}
        page = self.folder / "measured.html"
        page.write_text(start + 'id="data">' + json.dumps(data).replace("<", "\\u003c") + end)
        self.browser.open(page, "#functions?open=backend_bound+memory_bound")
        self.assertEqual(self.browser.texts("tbody tr:first-child .matters"),
                         ["98%", "98%", "90%", "~98%"])
        self.assertIn("L3 miss bound", self.browser.texts("th"))

    @on_x86
    def test_a_link_opens_a_function_at_an_instruction(self) -> None:
        self.browser.open(self.scene)
        link = self.browser.evaluate("document.querySelector('.place').hash")
        self.browser.open(self.scene, link)
        source, instruction = self.browser.texts(".chosen .text")
        self.assertIn("sum += n->value", source)
        self.assertRegex(instruction, r"add.*rdi\+0x8.*Memory latency")
        self.browser.on(".pane[tabindex]", "focus()")
        self.browser.press("ArrowDown")
        self.assertIn("return n->next", self.text(".source .chosen"))
        self.browser.on(".choice button:last-child", "click()")
        self.assertEqual(len(self.browser.texts(".pane[tabindex] .marked")), 4)
        self.assertIn("p2/3", self.text(".pane[tabindex]"))
        self.assertRegex(self.text(), r"Callers.*main.*100\.0%70\.0%")

    def test_the_flame_graph_zooms_and_searches(self) -> None:
        self.browser.open(self.scene)
        self.browser.press("3")
        self.browser.press("/", *"walk")
        self.assertEqual(self.text(".toolbar [role=status]"), "70.0% of CPU time")
        self.browser.drag(".flame canvas", 0.95, 0.95, down=50)
        self.assertRegex(self.text(".flame-status"), r"^read10\.0%")
        self.browser.drag(".flame canvas", 0.05, 0.05, down=70)
        self.assertRegex(self.text(".flame-status"), r"^copy_to_user")
        self.browser.press("Escape", "ArrowDown", "ArrowDown", "o")
        self.assertEqual(self.text("h1"), "walk")

    def test_folding_recursion_keeps_all_time(self) -> None:
        deep = ["leaf", *["other", "_start"] * 2000]
        self.show("report", self.profile("deep.data", (deep, 3), (["_start"], 1)), route="#flame")
        self.assertGreater(self.browser.evaluate("document.querySelector('.flame').scrollHeight"),
                           4000 * 10)
        self.browser.on("[aria-label=Recursion] button:last-child", "click()")
        self.browser.on(".flame", "focus()")
        self.browser.press(*["ArrowDown"] * 3)
        self.assertIn(f"{IMAGE}75.0%", self.text(".flame-status"))

    def test_a_stretch_of_the_timeline_shows_what_ran(self) -> None:
        self.show("report", self.usual_profile(), route="#timeline")
        self.assertEqual(self.browser.texts("td .gauge"), ["75.0%", "25.0%"])
        self.browser.drag(".track", 0.8, 0.95)
        self.assertEqual(self.browser.texts("td a"), ["other"])

    def test_hundreds_of_threads_counting_events(self) -> None:
        cycles = perf.Event(EVENT.layout, perf.CYCLES)
        self.show("report", self.profile("crowd.data", (["leaf"], 1200), threads=600, event=cycles))
        texts = self.tour()
        self.assertIn("600 threads", texts["#findings"])
        self.assertNotIn("CPU time", texts["#findings"] + texts["#flame"] + texts["#timeline"])
        self.assertIn("perf mem record", texts["#memory"])

    def test_the_latency_bin_can_be_changed(self) -> None:
        loads = perf.Event(EVENT.layout | perf.ADDR | perf.WEIGHT | perf.DATA_SRC)
        self.show("report", self.profile("mem.data", (["leaf"], 40), event=loads), route="#memory")
        self.assertIn("The mean is 150 cycles", self.text())
        self.browser.on("input[type=range]", "value = 7")
        self.browser.on("input[type=range]", "dispatchEvent(new Event('input'))")
        self.assertEqual(self.text("output"), "100 cycles")
        heights = self.browser.evaluate(
            "[...document.querySelectorAll('rect.column')].map((e) => e.height.baseVal.value)")
        self.assertEqual([round(4 * height / sum(heights)) for height in heights[:4]], [0, 3, 0, 1])

    @on_x86
    def test_names_paths_and_source_stay_text(self) -> None:
        self.assertIn("source text from 1 file", self.show("report", self.usual_profile()))
        texts = self.tour()
        for route in ("#findings", "#functions", "#function", "#timeline"):
            self.assertIn(IMAGE, texts[route])
        self.assertIn("</script><b>bold</b>", texts["#function"])
        self.assertIn(FOLDER.replace("\udcff", "\ufffd"), texts["#about"])
        self.browser.go(f"#function?name={quote(IMAGE)}")
        self.assertEqual(self.text("h1"), IMAGE)
        self.assertIn("no source", self.show("report", "usual.data", "--no-source", "-f", "img"))
        self.assertEqual(self.text("h1"), IMAGE)
        self.assertNotIn("b>bold", (self.folder / "page.html").read_text())

    def test_the_policy_forbids_markup_from_text(self) -> None:
        self.browser.open(self.scene)
        with self.assertRaisesRegex(RuntimeError, "TrustedHTML"):
            self.browser.act("document.body.innerHTML = '<b>'")
        self.browser.act()
        self.browser.problems.clear()

    def test_themes_and_a_narrow_screen(self) -> None:
        self.addCleanup(self.browser.resize, 1280, 800)
        self.browser.resize(380, 700)
        self.browser.open(self.scene)
        colour = "getComputedStyle(document.body).backgroundColor"
        before = self.browser.evaluate(colour)
        self.browser.press("t")
        self.assertNotEqual(self.browser.evaluate(colour), before)
        for route in self.tour():
            self.browser.go(route + "?name=walk")
            self.assertLessEqual(self.browser.evaluate("document.body.scrollWidth"), 380, route)

    def test_other_kinds_of_recording_say_what_they_lack(self) -> None:
        work = ["sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"]
        self.stallmap("record", "--no-trace", "--heap=exact", "-o", "heap.stallmap", *work)
        self.show("report", "heap.stallmap")
        texts = self.tour()
        self.assertIn("Heap over time", texts["#heap"])
        self.assertIn("without --no-trace", texts["#memory"])
        whole = (self.folder / "heap.stallmap").read_bytes()
        (self.folder / "cut.stallmap").write_bytes(whole[:-20])
        self.show("report", "cut.stallmap")
        self.assertIn("incomplete", self.tour()["#findings"])
        self.show("report", self.profile("empty.data"))
        texts = self.tour()
        self.assertIn("No samples", texts["#findings"])
        self.assertIn("record --heap", texts["#heap"])
        self.show("report", SEED, route="#memory")
        self.assertRegex(self.text(".hot-fields"), "^value ~?100%")
        self.tour()

    @on_x86
    def test_an_exact_run_is_ranked_by_its_counts(self) -> None:
        self.stallmap("record", "--exact", "-o", "exact.stallmap", "true")
        self.show("report", "exact.stallmap", route="#functions")
        self.assertEqual(self.text("[aria-sort]"), "Instructions")
        self.assertRegex(self.tour()["#function"], "ShareRuns")

    def test_merged_recordings_have_a_view(self) -> None:
        self.show("report", self.usual_profile(), self.profile("short.data", (["leaf"], 100)))
        self.assertRegex(self.tour()["#ranks"], r"Imbalance38%Most work400 ms.*Least work100 ms")

    def test_the_busiest_shows_among_more_recordings_than_the_table_holds(self) -> None:
        crowd = self.folder / ("d" * 250) / ("e" * 250)
        crowd.mkdir(parents=True)
        idle = self.folder / self.profile("idle.data", (["leaf"], 4))
        for index in range(699):
            os.link(idle, crowd / f"{index}.data")
        self.show("report", crowd, self.usual_profile(), route="#ranks")
        self.assertRegex(self.text(), r"(?s)^700 recordings.*400 msrecording 700.*leaves out")
        heights = self.browser.evaluate(
            "[...document.querySelectorAll('rect.column')].map((e) => e.height.baseVal.value)")
        self.assertGreater(heights[-1], 20 * max(heights[:-1]))

    def test_a_diff_shows_what_went(self) -> None:
        fixed = self.profile("fixed.data", (["other", "_start"], 100))
        self.show("diff", self.usual_profile(), fixed)
        self.assertIn("B took 0.25× A's CPU time", self.text("h1"))
        self.assertIn(IMAGE, self.tour()["#changes"])
        self.browser.on(".flame", "focus()")
        self.browser.press("ArrowDown", "ArrowDown")
        self.assertIn(f"{IMAGE}300 ms in A, 0 s in B (−300 ms)", self.text(".flame-status"))
        self.browser.on("[aria-label=Widths] button:last-child", "click()")
        self.browser.on(".flame", "focus()")
        self.browser.press("ArrowDown", "ArrowDown")
        self.assertRegex(self.text(".flame-status"), "^other.*within noise")

    def test_a_diff_warns_before_its_tables(self) -> None:
        whole = (self.folder / self.usual_profile()).read_bytes()
        (self.folder / "cut.data").write_bytes(whole[:len(whole) // 2])
        self.show("diff", "usual.data", "cut.data")
        self.assertRegex(self.text(), "(?s)B is incomplete.*SideRecording")

    def test_only_a_page_is_written_over(self) -> None:
        name = self.usual_profile()
        before = (self.folder / name).read_bytes()
        (self.folder / "link.html").symlink_to(name)
        for command in (["report", "--html", name], ["report", name, "--html", "link.html"],
                        ["diff", name, name, "--html", name]):
            result = self.stallmap(*command)
            self.assertEqual(result.returncode, 1)
            self.assertIn("will not write over", result.stderr)
        self.assertEqual((self.folder / name).read_bytes(), before)
        self.assertEqual(self.stallmap("report", name, "--html", "/dev/full").returncode, 1)
        self.assertEqual(self.stallmap("report", name, "--html", "-", "--json").returncode, 2)
        self.assertRegex(self.stallmap("report", name, "--html", "-").stdout, "^<!DOCTYPE html>")


if __name__ == "__main__":
    if not CHROMIUM:
        sys.exit(77)
    unittest.main()
