"""Writes libstallmap's event tables as C: library_events.py OUTPUT FILE...

Of the files it reads cpus.txt, presets.txt and the *.pmu tables. lib/regions/tables.h declares what
it defines.
"""

import re
import sys
from pathlib import Path
from typing import NamedTuple

RAW = 4
TOPDOWN_FIELDS = 0xFF << 48
ANY_THREAD = 1 << 21


class Term(NamedTuple):
    type: int
    weight: int
    config: int
    config1: int = 0


Events = dict[str, list[Term]]


def rows(file: Path) -> list[list[str]]:
    return [line.split() for line in file.read_text().splitlines() if line and line[0] != "#"]


def native_events(table: Path) -> Events:
    """Leaves out what would open, and then count something else than a thread's own events."""
    return {row[1]: [Term(RAW, 1, int(row[2], 0), int(row[3], 0))] for row in rows(table)
            if row[0] == "event"
            and not int(row[4], 0) & TOPDOWN_FIELDS and not int(row[2], 0) & ANY_THREAD}


def parse_term(text: str, earlier: Events) -> Term:
    weight, _, name = text.rpartition("*")
    kind, _, config = name.partition(":")
    term = (earlier[name][0] if name in earlier
            else Term(int(kind), 1, int(config, 0)) if config else Term(RAW, 1, int(name[1:], 16)))
    return term._replace(weight=int(weight or 1))


def presets(file: Path, table: str) -> Events:
    """A later row replaces an earlier one of the same name."""
    patterns: dict[str, str] = {}
    events: Events = {}
    for name, where, definition in rows(file):
        if name == "let":
            patterns[where] = definition
        elif any(re.fullmatch(patterns.get(part, part), table) for part in where.split("|")):
            events[name] = [parse_term(term, events) for term in definition.split("+")]
    return events


def symbol(table: str) -> str:
    return "table_" + table.replace("-", "_")


def array(declaration: str, events: Events) -> list[str]:
    lines = [f"{declaration}[] = {{"]
    for name, terms in events.items():
        codes = ", ".join("{%d, %d, %#x, %#x}" % term for term in terms)
        lines.append(f'    {{"{name}", (const struct term[]){{{codes}}}, {len(terms)}}},')
    return [*lines, "    {0},", "};"]


def main(output: Path, files: dict[str, Path]) -> None:
    cpus = rows(files["cpus.txt"])
    portable = presets(files["presets.txt"], "")
    lines = ['#include "tables.h"', *array("const struct table_event tables_portable", portable)]
    for table in sorted({table for cpu in cpus for table in cpu[3:]}):
        events = native_events(files[f"{table}.pmu"]) | presets(files["presets.txt"], table)
        lines += array(f"static const struct table_event {symbol(table)}",
                       {name: terms for name, terms in events.items() if name not in portable})
    lines.append("const struct table_cpu tables_cpus[] = {")
    lines += [f'    {{"^({cpu[1]})(-[0-9A-F]+)*$", {{{", ".join(map(symbol, cpu[3:]))}}}}},'
              for cpu in cpus]
    output.write_text("\n".join([*lines, "    {0},", "};", ""]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), {Path(name).name: Path(name) for name in sys.argv[2:]})
