"""Holds the generated man pages and completion against the program itself."""

import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

MADE = Path(os.environ["BUILD_ROOT"], "tools", "manual")


def stallmap(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([os.environ["STALLMAP"], *arguments], capture_output=True, text=True)


def commands() -> list[str]:
    return re.findall(r"^  ([a-z]+)  ", stallmap("--help").stdout, re.M)


def options(command: str) -> set[str]:
    return set(re.findall(r"^  (?:-\w, |    )(--[\w-]+)", stallmap(command, "--help").stdout, re.M))


def bash_offers(*words: str) -> list[str]:
    script = ('source "$0"; COMP_WORDS=(stallmap "$@"); COMP_CWORD=$#; _stallmap; '
              'echo "${COMPREPLY[@]}"')
    return subprocess.check_output(["bash", "-c", script, MADE / "stallmap", *words],
                                   text=True).split()


class Manual(unittest.TestCase):
    def test_every_command_and_option_is_there(self) -> None:
        self.assertIn("report", commands())
        self.assertEqual(bash_offers(""), commands())
        for command in commands():
            page = (MADE / "man1" / f"stallmap-{command}.1").read_text().replace("\\-", "-")
            self.assertEqual(set(re.findall(r"\\fB(--[\w-]+)", page)), options(command))
            self.assertEqual(set(bash_offers(command, "--")), options(command))
            self.assertIn(".SH EXAMPLES", page)

    def test_bash_completes_values(self) -> None:
        self.assertEqual(bash_offers("report", "--by", "ra"), ["rank"])
        self.assertEqual(bash_offers("report", "--color", "="), ["auto", "always", "never"])
        self.assertEqual(bash_offers("report", "--by", "=", "line", "--wa"), ["--waits"])
        self.assertEqual(bash_offers("export", "--format", "p"), ["pprof"])
        self.assertEqual(bash_offers("explain", "store_"), ["store_forwarding"])

    def test_bash_leaves_the_programs_arguments_alone(self) -> None:
        self.assertEqual(bash_offers("-o", "a", "--no"), ["--no-trace"])
        self.assertIn("bash", bash_offers("record", "-F", "99", "bas"))
        self.assertEqual(bash_offers("record", "./app", "--no"), [])

    @unittest.skipUnless(shutil.which("zsh"), "needs zsh")
    def test_zsh_is_given_each_commands_options(self) -> None:
        script = '_arguments() { print -rl -- "$@" }; words=(stallmap $1 ""); CURRENT=3; source $0'
        for command in commands():
            given = subprocess.check_output(["zsh", "-fc", script, MADE / "_stallmap", command],
                                            text=True)
            self.assertEqual(set(re.findall(r"^\*?(--\w[\w-]*)", given, re.M)), options(command))


if __name__ == "__main__":
    unittest.main()
