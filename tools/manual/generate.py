"""Writes the man pages and the shells' completion, from the program's --help.

    generate.py PROGRAM DOCS_FOLDER MAN_FOLDER BASH_FILE ZSH_FILE
"""

import shutil
import sys
from pathlib import Path

import completion
import help_text
import man_page


def main() -> None:
    path, docs, man, bash, zsh = sys.argv[1:]
    program = help_text.read(str(Path(path).resolve()))
    shutil.rmtree(man, ignore_errors=True)
    Path(man).mkdir()
    for command in [program.top, *program.commands]:
        page = Path(man, f"{man_page.page_name(command)}.1")
        page.write_text(man_page.text(program, command, docs))
    Path(bash).write_text(completion.bash(program))
    Path(zsh).write_text(completion.zsh(program))


if __name__ == "__main__":
    main()
