"""Writes man pages."""

import re
from itertools import groupby

from help_text import Command, Option, Program


def _escaped(text: str) -> str:
    for plain, roff in [("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga"),
                        ("~", r"\(ti"), ("^", r"\(ha")]:
        text = text.replace(plain, roff)
    return re.sub(r"(?m)^\.", r"\\&.", text)


def page_name(command: Command) -> str:
    return f"stallmap-{command.name}" if command.name else "stallmap"


def _reference(command: Command) -> str:
    return rf"\fB{_escaped(page_name(command))}\fR(1)"


def _verbatim(lines: list[str]) -> list[str]:
    return [".nf", *map(_escaped, lines), ".fi"]


def _paragraph(text: str) -> list[str]:
    lines = text.splitlines()
    is_table = any(line.startswith(" ") for line in lines)
    return [".PP", *(_verbatim(lines) if is_table else map(_escaped, lines))]


def _option(option: Option) -> list[str]:
    flags = ", ".join(rf"\fB{_escaped(flag)}\fR" for flag in option.flags())
    value = (rf"=\fI{_escaped(option.value)}\fR" if option.value
             else f"[={_escaped(option.optional)}]" if option.optional else "")
    return [".TP", flags + value, _escaped(option.text.removesuffix(".") + ".")]


def _options(command: Command) -> list[str]:
    lines = [".SH OPTIONS" if command.name else ".SH RECORD OPTIONS"]
    for group, options in groupby(command.options, lambda option: option.group):
        lines += [f".SS {_escaped(group)}"] if group else []
        lines += [line for option in options for line in _option(option)]
    return lines


def text(program: Program, command: Command, docs: str) -> str:
    """`docs` is the folder in which the longer manual is installed."""
    name = _escaped(page_name(command))
    lines = [f'.TH {name.upper()} 1 "" "stallmap {program.version}" "Stallmap Manual"', ".nh",
             ".ad l", ".SH NAME", rf"{name} \- {_escaped(command.summary)}",
             ".SH SYNOPSIS", *_verbatim(command.usages), ".SH DESCRIPTION"]
    lines += [line for paragraph in command.paragraphs for line in _paragraph(paragraph)][1:]
    if not command.name:
        lines.append(".SH COMMANDS")
        for other in program.commands:
            lines += [".TP", _reference(other), _escaped(other.summary)]
    lines += _options(command)
    if command.examples:
        lines += [".SH EXAMPLES", *_verbatim(command.examples)]
    lines += [".SH SEE ALSO", *([_reference(program.top), ".PP"] if command.name else []),
              rf"The tutorial and the full manual are in \fI{_escaped(docs)}\fR."]
    return "\n".join(lines) + "\n"
