"""Reads the program's own --help, which is the one list of its commands and options."""

import json
import os
import re
import subprocess
from dataclasses import dataclass, field

OPTION = re.compile(r"  (?:-(?P<short>\w), |    )--(?P<long>[\w-]+)"
                    r"(?:=(?P<value>\S+)|\[=(?P<optional>\S+)\])?\s*(?P<text>.*)")
CHOICES = re.compile(r"[a-z][\w-]*(?:, [a-z][\w-]*)+,? or [a-z][\w-]*(?=$|[.;:])")


@dataclass
class Option:
    short: str | None
    long: str
    value: str | None  # the name of what it takes
    optional: str | None  # the one word that it may take
    text: str
    group: str

    def flags(self) -> list[str]:
        return [*([f"-{self.short}"] if self.short else []), f"--{self.long}"]

    def choices(self) -> list[str]:
        """The words of a text such as "Use colour: auto, always or never"."""
        listed = CHOICES.search(re.sub(r" \(.*?\)", "", self.text)) if self.value else None
        return re.split(r",? or |, ", listed[0]) if listed else []

    def takes_path(self) -> bool:
        return self.value in ("FILE", "OUT", "EXACT", "ELF", "DIR", "FOLDER", "PATH")


@dataclass
class Command:
    name: str  # "" for the program itself
    summary: str
    usages: list[str] = field(default_factory=list)
    paragraphs: list[str] = field(default_factory=list)
    options: list[Option] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)

    def runs_program(self) -> bool:
        return any("[--] PROGRAM" in usage for usage in self.usages)


@dataclass
class Program:
    version: str
    top: Command
    commands: list[Command]
    terms: list[str]  # that `explain` knows


def _ask(program: str, *arguments: str) -> str:
    # argp then gives each option and paragraph one line.
    environment = {**os.environ, "LC_ALL": "C", "ARGP_HELP_FMT": "rmargin=2000,no-dup-args-note"}
    return subprocess.check_output([program, *arguments], env=environment, text=True)


def _take_options(command: Command, lines: list[str]) -> None:
    group = ""
    for line in lines:
        if found := OPTION.fullmatch(line):
            command.options.append(Option(group=group, **found.groupdict()))
        elif line.startswith("  ") and command.options:
            command.options[-1].text = f"{command.options[-1].text} {line.strip()}".strip()
        else:
            group = line.strip().removesuffix(":")


def _parse(name: str, summary: str, text: str) -> Command:
    command = Command(name, summary)
    usage = re.compile(r"^(?:Usage:|  or: |      ) (stallmap .*)\n", re.M)
    while found := usage.match(text):
        command.usages.append(found[1])
        text = text[found.end():]
    for block in re.split(r"\n\n+", text.strip("\n")):
        lines = block.splitlines()
        if lines[0] == "Examples:":
            command.examples = [line.removeprefix("  ") for line in lines[1:]]
        elif any(OPTION.fullmatch(line) for line in lines):
            _take_options(command, lines)
        elif lines[0] != "Commands:":
            command.paragraphs.append(block)
    command.options.sort(key=lambda option: bool(option.group))
    return command


def read(program: str) -> Program:
    text = _ask(program, "--help")
    listed = text.partition("\nCommands:\n")[2].partition("\n\n")[0]
    commands = [_parse(name, summary, _ask(program, name, "--help"))
                for name, summary in re.findall(r"^  (\S+) +(.*)", listed, re.M)]
    top = _parse("", "say where a native program's time goes, and why", text)
    top.options = next(command for command in commands if command.name == "record").options
    terms = [term["name"] for term in json.loads(_ask(program, "explain", "--json"))["terms"]]
    return Program(_ask(program, "--version").split()[-1], top, commands, terms)
