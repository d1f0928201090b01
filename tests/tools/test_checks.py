"""The parts of scripts/test that could let a failure through unnoticed."""

import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools" / "checks"))

from layers import MAY_USE, included, layer_of, violations  # noqa: E402
from lint import C_FILES, project_files  # noqa: E402
from suites import count_cases  # noqa: E402
from tally import ROOT, Tally  # noqa: E402

PASSED = "[ RUN      ] a\n[       OK ] a\n"
FAILED = "[ RUN      ] b\n[  FAILED  ] b\n[  FAILED  ] 1 test(s), listed below:\n[  FAILED  ] b\n"
SKIPPED = "[ RUN      ] c\n[  SKIPPED ] c\n[  SKIPPED ] 1 test(s), listed below:\n[  SKIPPED ] c\n"


class Counting(unittest.TestCase):
    def test_each_case_counts_once(self) -> None:
        self.assertEqual(count_cases(PASSED * 2 + FAILED + SKIPPED, 1), Tally(2, 1, 1))

    def test_a_crash_or_a_leak_fails(self) -> None:
        self.assertEqual(count_cases("", -11), Tally(0, 1, 0))
        self.assertEqual(count_cases(PASSED, 23), Tally(1, 1, 0))

    def test_leaving_in_the_middle_of_a_case_fails(self) -> None:
        self.assertEqual(count_cases(PASSED + "[ RUN      ] d\n", 0), Tally(1, 1, 0))

    def test_status_77_skips(self) -> None:
        self.assertEqual(count_cases("", 77), Tally(0, 0, 1))

    def test_another_kind_of_program_is_one_case(self) -> None:
        self.assertEqual(count_cases("fine\n", 0), Tally(1, 0, 0))


class Layers(unittest.TestCase):
    def test_lower_layers_and_system_headers_are_allowed(self) -> None:
        text = '#include "base/error.h"\n#include "host/host.h"\n#include <sys/mman.h>\n'
        self.assertEqual(violations(Path("src/cpu/core.c"), text), [])

    def test_higher_layers_are_not(self) -> None:
        self.assertEqual(violations(Path("src/binary/elf.c"), '\n#include "host/host.h"'),
                         ["src/binary/elf.c:2: binary/ may not include host/; "
                          "see docs/architecture.md"])

    def test_relative_paths_and_new_folders_do_not_slip_through(self) -> None:
        self.assertTrue(violations(Path("src/binary/elf.c"), '#include "../host/host.h"'))
        self.assertTrue(violations(Path("src/binary/elf.c"), '#include "base/../host/host.h"'))
        self.assertTrue(violations(Path("src/binary/elf.c"), '#include "./host/host.h"'))
        self.assertTrue(violations(Path("src/misc/util.c"), ""))

    def test_no_layer_may_use_a_later_one(self) -> None:
        order = list(MAY_USE)
        for place, folder in enumerate(order):
            path = Path("lib/heap/a.c" if folder == "lib" else f"src/{folder}/deep/a.h")
            for later in order[place + 1:]:
                self.assertTrue(violations(path, f"#include <{later}/a.h>"), (folder, later))

    def test_the_library_uses_only_base(self) -> None:
        self.assertTrue(violations(Path("lib/regions/plan.c"), '#include "host/host.h"'))

    def test_the_table_lists_what_the_tree_needs_and_no_more(self) -> None:
        used: dict[str | None, set[str]] = {}
        for file in project_files([Path("src"), Path("lib")]):
            if file.suffix in C_FILES:
                layers = {layer for _, layer in included((ROOT / file).read_text())}
                used.setdefault(layer_of(file), set()).update(layers - {layer_of(file), "base"})
        self.assertEqual(used, MAY_USE)


if __name__ == "__main__":
    unittest.main()
