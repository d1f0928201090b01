"""Writes completion for bash and zsh: each shell's template, with a branch for each command."""

import re
import shlex
from pathlib import Path

from help_text import Command, Option, Program


def _filled(template: str, **parts: str) -> str:
    text = (Path(__file__).parent / template).read_text()
    return re.sub(r"@(\w+)@", lambda found: parts[found[1]], text)


def _words(program: Program, command: Command) -> list[str]:
    """What its arguments may be, unless they are files or a program."""
    return program.terms if command.name == "explain" else []


def _bash_value(option: Option) -> str:
    return "/" if option.takes_path() else " ".join(option.choices())


def _bash_branch(program: Program, command: Command) -> str:
    flags = [f"--{option.long}" for option in command.options]
    values = [f"[{flag}]={shlex.quote(_bash_value(option))}"
              for option in command.options if option.value for flag in option.flags()]
    arguments = "PROGRAM" if command.runs_program() else " ".join(_words(program, command)) or "/"
    return (f"    {command.name or '*'})\n"
            f"        flags={shlex.quote(' '.join(flags))}\n"
            f"        values=({' '.join(values)})\n"
            f"        arguments={shlex.quote(arguments)} ;;")


def bash(program: Program) -> str:
    branches = [_bash_branch(program, command) for command in [*program.commands, program.top]]
    return _filled("completion.bash.in", branches="\n".join(branches),
                   commands=" ".join(command.name for command in program.commands))


def _zsh_specifications(option: Option) -> list[str]:
    text = re.sub(r"([\[\]:\\])", r"\\\1", re.split(r"\. |; ", option.text)[0])
    choices = option.choices()
    action = "_files" if option.takes_path() else f"({' '.join(choices)})" if choices else " "
    if option.optional:
        return [f"--{option.long}=-[{text}]::value:({option.optional})"]
    if not option.value:
        return [f"{flag}[{text}]" for flag in option.flags()]
    return [f"*{flag}{'=' if flag.startswith('--') else '+'}[{text}]:{option.value}:{action}"
            for flag in option.flags()]


def _zsh_branch(program: Program, command: Command) -> str:
    parts = [part for option in command.options for part in _zsh_specifications(option)]
    if command.runs_program():
        first = "_command_names -e" if command.name else "_stallmap_first"
        parts += [f"(-)1:program:{first}", "*::argument:_normal"]
    else:
        words = _words(program, command)
        parts.append(f"*:name:({' '.join(words)})" if words else "*:file:_files")
    lines = [f"    {command.name or '*'})",
             *(["shift words; (( CURRENT-- ))"] if command.name else []),
             " \\\n            ".join(["_arguments -S", *map(shlex.quote, parts)]) + " ;;"]
    return "\n        ".join(lines)


def zsh(program: Program) -> str:
    branches = [_zsh_branch(program, command) for command in [*program.commands, program.top]]
    commands = [shlex.quote(f"{command.name}:{command.summary}") for command in program.commands]
    return _filled("completion.zsh.in", branches="\n".join(branches),
                   commands="\n        ".join(commands))
