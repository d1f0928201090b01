"""Reads perf.data files that fake_perf.py makes, through the command line."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

import fake_perf as perf
from fake_perf import ROUND, USUAL, Event, Header, words

BASE, TEXT = 0x550000000000, 0xffffffff81000000
BUILD, OTHER_BUILD = "ab" * 16, "cd" * 16
PLAIN = Event()
ONE_TO_THREE = [PLAIN.mmap(0x1000, 0x1000, "/none/a"), PLAIN.mmap(0x2000, 0x1000, "/none/b"),
                *(PLAIN.sample(0x1000 + i % 4 * 0x500 + (i % 4 > 0) * 0xb00, 10 + i)
                  for i in range(400))]

# `leaf` has no frame, and `middle` has 32 bytes of one, with no frame pointer.
PROGRAMS = {
    "x86_64": """
        _start: .cfi_startproc; .cfi_undefined rip; call middle; in_start: nop; .cfi_endproc
        middle: .cfi_startproc; sub $24, %rsp; .cfi_def_cfa_offset 32; call leaf; in_middle: nop
        .cfi_endproc
        leaf: .cfi_startproc; nop; in_leaf: ret; .cfi_endproc""",
    "aarch64": """
        _start: .cfi_startproc; .cfi_undefined x30; bl middle; in_start: nop; .cfi_endproc
        middle: .cfi_startproc; str x30, [sp, -32]!; .cfi_def_cfa_offset 32; .cfi_offset x30, -32
        bl leaf; in_middle: nop; .cfi_endproc
        leaf: .cfi_startproc; nop; in_leaf: ret; .cfi_endproc"""}
SIZES = """
    .globl _start; .type _start, %function; .type middle, %function; .type leaf, %function
    .size _start, middle - _start; .size middle, leaf - middle; .size leaf, . - leaf
    .data; .type table, %object; table: .zero 64; .size table, 64\n"""


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_on(self, data: bytes | None, *arguments: str,
               stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        """With no file among the arguments, stallmap finds perf.data by itself."""
        if data is not None:
            (self.folder / "perf.data").write_bytes(data)
        environment = os.environ | {"PERF_BUILDID_DIR": str(self.folder / "cache"),
                                    "DEBUGINFOD_URLS": ""}
        return subprocess.run([os.environ["STALLMAP"], *arguments], cwd=self.folder, input=stdin,
                              capture_output=True, env=environment)

    def read(self, data: bytes | None, *arguments: str, stdin: bytes = b"") -> Any:
        result = self.run_on(data, *(arguments or ["report"]), "--json", stdin=stdin)
        self.assertEqual((result.returncode, result.stderr), (0, b""))
        return json.loads(result.stdout)

    def assert_shares(self, report: Any, expected: dict[str, float], of: str = "modules",
                      kind: str = "self") -> None:
        self.assertEqual({row["name"]: row[kind] for row in report[of] if row[kind]}, expected)

    def assert_notice(self, report: Any, part: str) -> None:
        self.assertIn(part, "\n".join(notice["text"] for notice in report["notices"]))

    def build(self, path: str, build_id: str = BUILD, target: str = "x86_64") -> dict[str, int]:
        """Gives each label's address, in a program that is mapped whole at BASE."""
        program = self.folder / path
        program.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["clang-14", f"--target={target}-linux-gnu", "-nostdlib", "-static",
                        "-fuse-ld=lld", f"-Wl,--build-id=0x{build_id},--image-base={BASE}",
                        "-Wl,-z,separate-loadable-segments", "-x", "assembler", "-", "-o", program],
                       input=(PROGRAMS[target] + SIZES).encode(), check=True)
        listing = subprocess.run(["nm", program], capture_output=True, text=True, check=True).stdout
        return {line.split()[2]: int(line.split()[0], 16) for line in listing.splitlines()}


class Containers(Case):
    def assert_one_to_three(self, report: Any, complete: bool = True) -> None:
        self.assert_shares(report, {"a": 0.25, "b": 0.75})
        self.assertEqual((report["recording"]["samples"], report["recording"]["complete"]),
                         (400, complete))

    def test_attributes_of_any_size(self) -> None:
        for size in 64, 80, 136, 256:
            self.assert_one_to_three(self.read(Header([Event(size=size)]).file(*ONE_TO_THREE)))

    def test_standard_input_of_either_form(self) -> None:
        for form in Header([PLAIN]).pipe, Header([PLAIN]).file:
            self.assert_one_to_three(self.read(None, "report", "-", stdin=form(*ONE_TO_THREE)))
        summary = self.run_on(None, "report", "-", stdin=Header([PLAIN]).pipe(*ONE_TO_THREE))
        self.assertIn(b"Next: stallmap report FILE ", summary.stdout)

    def test_compressed_records_are_cut_anywhere(self) -> None:
        for kind in 81, 83:
            data = perf.compressed(b"".join(ONE_TO_THREE), 77, kind)
            self.assert_one_to_three(self.read(Header([PLAIN]).file(data, ROUND)))

    def test_a_directory_is_merged_by_time(self) -> None:
        folder = self.folder / "perf.data"
        folder.mkdir()
        (folder / "data").write_bytes(Header([PLAIN]).file(ONE_TO_THREE[0]))
        (folder / "data.0").write_bytes(b"".join(ONE_TO_THREE[2:]))
        (folder / "data.1").write_bytes(PLAIN.mmap(0x2000, 0x1000, "/none/b", time=5))
        self.assert_one_to_three(self.read(None))
        (folder / "data.0").unlink()
        self.assertIn(b"perf.data lacks data.0; copy", self.run_on(None, "report").stderr)

    def test_an_unfinished_file_is_read_to_its_last_whole_record(self) -> None:
        data = Header([PLAIN]).file(*ONE_TO_THREE, PLAIN.sample(0x1000)[:20], finished=False)
        self.assert_one_to_three(self.read(data), complete=False)

    def test_every_cut_is_reported(self) -> None:
        whole = Header([PLAIN]).file(*ONE_TO_THREE[:4])
        for size in range(0, len(whole), 23):
            result = self.run_on(whole[:size], "report", "--json")
            if result.returncode:
                self.assertEqual((result.returncode, result.stderr.count(b"\n")), (1, 1))
            else:
                self.assertFalse(json.loads(result.stdout)["recording"]["complete"])

    def test_a_hardware_trace_is_skipped(self) -> None:
        payload = PLAIN.sample(0x1000) * 9000
        report = self.read(Header([PLAIN]).file(perf.trace(payload), *ONE_TO_THREE))
        self.assert_one_to_three(report)
        self.assert_notice(report, "was skipped")

    def test_refusals(self) -> None:
        for data, arguments, words_wanted in [
                (None, ["."], b"no perf.data"), (b"2ELIFREP" + bytes(200), [], b"big-endian"),
                (Header([PLAIN]).file(ROUND), ["--symfs", "absent"], b"takes a folder")]:
            result = self.run_on(data, "report", *arguments)
            self.assertEqual(result.returncode, 1)
            self.assertIn(words_wanted, result.stderr)


class Samples(Case):
    def test_a_mapping_may_come_a_round_after_its_samples(self) -> None:
        report = self.read(Header([PLAIN]).file(
            PLAIN.mmap(0x1000, 0x1000, "/none/old", time=1), ROUND, PLAIN.sample(0x1000, 30),
            PLAIN.sample(0x1000, 40, pid=7), PLAIN.sample(0x1000, 10, period=2), ROUND,
            PLAIN.mmap(0x1000, 0x1000, "/none/new", time=20), PLAIN.fork(7, 15), ROUND))
        self.assert_shares(report, {"old": 0.75, "new": 0.25})

    def test_shares_are_of_the_first_event_with_samples(self) -> None:
        for marker in perf.ID | perf.CPU | perf.STREAM_ID, perf.IDENTIFIER:
            idle, first, second = (Event(USUAL | marker, kind, id=number + 5) for number, kind in
                                   enumerate([perf.CPU_CLOCK, perf.CYCLES, perf.INSTRUCTIONS]))
            report = self.read(Header([idle, first, second]).pipe(
                *(second.mmap(at, 0x1000, f"/none/{at:x}", time=1) for at in (0x1000, 0x2000)),
                second.sample(0x1000, period=99), first.sample(0x1000), idle.lost(3),
                first.sample(0x2000, period=9)))
            self.assert_shares(report, {"1000": 0.1, "2000": 0.9})
            self.assert_notice(report, "instructions")
            self.assertEqual([report["recording"][key] for key in
                              ("samples", "event", "cpu_seconds", "lost")], [3, "cycles", None, 3])
            self.assertEqual([(event["name"], event["count"]) for event in report["events"]],
                             [("instructions", 99)])
            self.assert_shares(self.read(None, "report", "--event", "instructions"), {"1000": 1})

    def test_a_fixed_period_is_the_events(self) -> None:
        event = Event(USUAL & ~perf.PERIOD, period=250_000_000)
        report = self.read(Header([event]).file(event.sample(1) * 6))
        self.assertEqual(report["recording"]["cpu_seconds"], 1.5)

    def test_a_counter_that_is_read_gives_the_weight(self) -> None:
        event = Event(USUAL | perf.READ)
        self.assert_shares(self.read(Header([event]).file(
            *ONE_TO_THREE[:2], event.sample(0x1000, counted=10), event.sample(0x2000, counted=40))),
            {"a": 0.25, "b": 0.75})

    def test_call_chains_cross_into_the_kernel(self) -> None:
        event = Event(USUAL | perf.CALLCHAIN)
        report = self.read(Header([event]).file(
            *ONE_TO_THREE[:2], event.kernel_mmap(TEXT, 0x1000, "[kernel.kallsyms]_text", TEXT),
            event.kernel_mmap(TEXT + 0x8000, 0x1000, "/lib/snd-hda.ko.xz"),
            event.sample(TEXT + 0x8000, mode=perf.KERNEL, period=2, chain=[
                perf.IN_KERNEL, TEXT + 0x8000, TEXT + 8, perf.IN_USER, 0x1010, 0x2010, 0xbad0000]),
            event.sample(0x2000, chain=[perf.IN_USER, 0x1ff0]), event.sample(5, mode=perf.GUEST)))
        self.assert_shares(report, {"[snd_hda]": 0.5, "b": 0.25, "[guest]": 0.25})
        self.assert_shares(report, {"[snd_hda]": 0.5, "[kernel]": 0.5, "a": 0.5, "b": 0.75,
                                    "[guest]": 0.25}, kind="total")
        self.assertEqual({function["syscalls"] for function in report["functions"]}, {None})

    def test_names_cannot_drive_a_terminal(self) -> None:
        data = Header([PLAIN], more={11: b"\1\0\0\0" + perf.text_feature("\x1b[2J")}).file(
            PLAIN.comm("\x1b[2J"), PLAIN.mmap(0x1000, 0x1000, "/\x1b[2J\udcff"),
            PLAIN.sample(0x1000))
        for view in [], ["--by", "thread"]:
            text = self.run_on(data, "report", *view).stdout.decode()
            self.assertIn("?[2J", text)
            self.assertNotIn("\x1b", text)


class Names(Case):
    def hottest(self, data: bytes, *options: str) -> str:
        return str(self.read(data, "report", *options)["functions"][0]["name"])

    def test_only_the_recorded_build_gives_names(self) -> None:
        sample, path = PLAIN.sample(self.build("app")["leaf"]), str(self.folder / "app")
        forms = [Header([PLAIN], build_ids={path: BUILD}).file(
                     PLAIN.mmap(BASE, 1 << 20, path), sample),
                 Header([PLAIN]).pipe(PLAIN.mmap(BASE, 1 << 20, path, build_id=BUILD), sample)]
        self.assertEqual([self.hottest(data) for data in forms], ["leaf"] * 2)
        for kept in f"root{path}", "flat/app", "spare":
            (self.folder / kept).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, self.folder / kept)
        self.build("app", OTHER_BUILD)
        self.assertEqual([self.hottest(data) for data in forms], ["[app]"] * 2)
        self.assert_notice(self.read(forms[0]), "not the build that was recorded")
        self.assertEqual([self.hottest(forms[0], "--symfs", root) for root in ("root", "flat")],
                         ["leaf"] * 2)
        entry = self.folder / "cache/.build-id" / BUILD[:2] / BUILD[2:]
        entry.mkdir(parents=True)
        shutil.copy(self.folder / "spare", entry / "elf")
        self.assertEqual(self.hottest(forms[1]), "leaf")
        shutil.copy(path, entry / "elf")
        self.assertEqual(self.hottest(forms[1]), "[app]")

    def test_without_a_build_id_any_sign_of_another_file_counts(self) -> None:
        sample, path = PLAIN.sample(self.build("app")["leaf"]), self.folder / "app"
        inode, here = path.stat().st_ino, Header([PLAIN])
        elsewhere = Header([PLAIN], more={3: perf.text_feature("another host")})

        def name(header: Header, inode: int) -> str:
            return self.hottest(
                header.file(PLAIN.mmap(BASE, 1 << 20, str(path), inode=inode), sample))

        self.assertEqual([name(here, inode), name(here, inode + 1), name(elsewhere, inode),
                          name(here, 0)], ["leaf", "[app]", "[app]", "leaf"])
        self.assert_notice(self.read(None), "may be wrong")
        os.utime(path, (0, path.stat().st_mtime + 3600))
        self.assertEqual(name(here, inode), "[app]")

    def test_cached_kernel_symbols_follow_the_kernel_where_it_moved(self) -> None:
        build = "ef" * 20
        entry = self.folder / "cache/.build-id" / build[:2] / build[2:]
        entry.mkdir(parents=True)
        (entry / "kallsyms").write_text(f"{TEXT:x} T _text\n{TEXT + 0x100:x} T schedule\n")
        moved = TEXT + (1 << 24)
        self.assertEqual(self.hottest(Header([PLAIN], build_ids={"[kernel.kallsyms]": build}).file(
            PLAIN.kernel_mmap(moved, 0x1000, "[kernel.kallsyms]_text", moved),
            PLAIN.sample(moved + 0x108, mode=perf.KERNEL))), "schedule")

    def test_simpleperf_brings_its_own_symbols(self) -> None:
        for version in 1, 2:
            symbols = perf.simpleperf_file("/none/app", 0x5000, 0x4000, [
                (0x5000, 0x10, "first"), (0x5010, 0x10, "_Z6secondv")], version)
            self.assertEqual(self.hottest(Header([PLAIN], more=symbols).file(
                PLAIN.mmap(BASE, 0x2000, "/none/app", offset=0x3000), PLAIN.sample(BASE + 0x1018))),
                "second()")

    def assert_unwinds(self, target: str, mask: int, registers: list[int], stack: bytes,
                       ip: int) -> None:
        event = Event(USUAL | perf.REGS_USER | perf.STACK_USER, registers=mask)
        report = self.read(Header([event], target).file(
            event.mmap(BASE, 1 << 20, str(self.folder / "app"), build_id=BUILD),
            event.sample(ip, registers=registers, stack=stack)))
        self.assert_shares(report, {"leaf": 1, "middle": 1, "_start": 1}, "functions", "total")
        self.assertEqual(report["recording"]["whole_stacks"], 1)

    def test_x86_64_stacks_are_unwound(self) -> None:
        at = self.build("app")
        self.assert_unwinds("x86_64", 0xff0fff, [0] * 7 + [0x7000, at["in_leaf"]] + [0] * 11,
                            words(at["in_middle"], 0, 0, 0, at["in_start"]), at["in_leaf"])

    def test_arm64_stacks_are_unwound_through_signed_addresses(self) -> None:
        at = self.build("app", target="aarch64")
        self.assert_unwinds("aarch64", 2**33 - 1,
                            [0] * 30 + [at["in_middle"], 0x7000, at["in_leaf"]],
                            words(at["in_start"] | 0x2b << 48, 0, 0, 0), at["in_leaf"])

    def test_32_bit_stacks_are_not_guessed_at(self) -> None:
        event = Event(USUAL | perf.REGS_USER | perf.STACK_USER, registers=0x1c0)
        report = self.read(Header([event], "i686").file(*ONE_TO_THREE[:2], event.sample(
            0x1000, abi=1, registers=[0x7000, 0x7000, 0x1000], stack=words(0, 0x2010))))
        self.assert_shares(report, {"a": 1}, kind="total")
        self.assert_notice(report, "can be unwound")


class Branches(Case):
    TURN, EXIT = (0x1040, 0x1000), (0x1060, 0x1000)

    def flow(self, kinds: int, records: list[tuple[int, int, int]],
             command: str = "branches") -> Any:
        event = Event(USUAL | perf.BRANCH_STACK, perf.CYCLES, branch_kinds=kinds)
        return self.read(Header([event]).file(*ONE_TO_THREE[:2],
                                              event.sample(0x1000, branches=records)), command)

    def test_counts_mispredictions_and_cycles(self) -> None:
        flow = self.flow(perf.ANY_BRANCH | perf.HW_INDEX | perf.BRANCH_COUNTERS, [
            (*self.TURN, 4 << 4 | perf.MISSED), (*self.TURN, 8 << 4 | perf.PREDICTED),
            (*self.EXIT, 36 << 4), (*self.TURN, perf.PREDICTED), (*self.TURN, 99 << 4), (0, 0, 0)])
        self.assertEqual(flow["basis"], "measured")
        self.assertEqual([[edge[key] for key in ("from", "count", "mispredicted", "share")]
                          for edge in flow["branches"]],
                         [["0x1040", 4, 1, 0.75], ["0x1060", 1, None, 1]])
        self.assertEqual([[block[key] for key in ("last", "count", "cycles", "time")]
                          for block in flow["blocks"]],
                         [["0x1060", 1, 36, 0.75], ["0x1040", 3, 6, 0.25]])

    def test_no_block_spans_a_gap_in_the_records(self) -> None:
        turn = (*self.TURN, 5 << 4)
        for kinds, records in [(perf.CALLS_ONLY, [turn, turn]),
                               (perf.ANY_BRANCH, [turn, (*self.EXIT, perf.WRONG_PATH), turn]),
                               (perf.ANY_BRANCH, [(0x2010, 0x2000, 0), turn])]:
            flow = self.flow(kinds, records)
            self.assertEqual((sum(edge["count"] for edge in flow["branches"]), flow["blocks"]),
                             (len(records), []))

    def test_recorded_calls_are_a_stack(self) -> None:
        self.assert_shares(self.flow(perf.CALL_STACK, [(0x2010, 0x1000, 0)], "report"),
                           {"a": 1, "b": 1}, kind="total")
        self.assertEqual(self.read(None, "branches")["branches"], [])


class Memory(Case):
    EVENT = Event(USUAL | perf.ADDR | perf.WEIGHT_STRUCT | perf.DATA_SRC, perf.CYCLES)
    OTHER, LOAD, STORE, HIT, MISS, HITM, REMOTE = 1, 2, 4, 2 << 5, 4 << 5, 16 << 19, 1 << 37

    def test_levels_by_number_and_by_the_old_bits(self) -> None:
        l1, l3, ram, far_ram, far_cache = 8 << 5, 64 << 5, 128 << 5, 256 << 5, 1024 << 5
        sources = {"l1": [l1 | self.HIT, l1 | self.HIT | 15 << 33], "l2": [2 << 33 | l1 | self.HIT],
                   "in_flight": [12 << 33, 5 << 33], "unknown": [l3 | self.MISS],
                   "memory": [ram | self.HIT, far_ram | self.HIT, 13 << 33 | self.REMOTE],
                   "other_core": [l3 | self.HIT | self.HITM, far_cache | self.HIT]}
        for level, codes in sources.items():
            loads = (self.EVENT.sample(1, source=code | self.LOAD) for code in codes)
            total = self.read(Header([self.EVENT]).file(*loads), "memory")["total"]
            self.assertEqual((total["levels"][level], total["dtlb_miss_rate"]), (1, None), level)
            if level == "memory":
                self.assertAlmostEqual(total["remote"], 2 / 3, places=5)

    def test_latencies_objects_and_other_instructions(self) -> None:
        at, event = self.build("app"), self.EVENT
        memory = self.read(Header([event]).file(
            event.mmap(BASE + 0x1000, 0x1000, str(self.folder / "app"), 0x1000, build_id=BUILD),
            event.mmap(0x8000, 0x1000, "//anon", data=True),
            event.mmap(0x9000, 0x1000, "[stack]", data=True),
            *(event.sample(at["leaf"], address=address, weight=7 << 32 | cycles, source=source)
              for address, cycles, source in [
                  (0x8000, 100, self.LOAD), (0x8040, 199, self.LOAD), (0x8080, 0, self.LOAD),
                  (0x9000, 50, self.STORE), (at["table"], 301, self.LOAD), (0, 9, self.OTHER)])),
            "memory", "--bin", "100")
        self.assertEqual((memory["basis"], memory["latency"]["mean_cycles"],
                          memory["latency"]["mean_ns"]), ("measured", 200, None))
        self.assertEqual({part["from"]: part["count"] for part in memory["latency"]["bins"]},
                         {100: 2, 300: 1})
        self.assert_shares(memory, {"heap": 0.6, "stack": 0.2, "static": 0.2},
                           "regions", "accesses")
        self.assertIn("table", [item["name"] for item in memory["objects"]])


if __name__ == "__main__":
    unittest.main()
