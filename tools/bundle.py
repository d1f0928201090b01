"""Joins a page's files into one: bundle.py OUTPUT FILE...

Style sheets are joined in order. Each ES module keeps its own scope, and may use only
`import { a, b } from "./name.js"` and `export` before a declaration, with no cycle.
"""

import re
import sys
from graphlib import TopologicalSorter
from pathlib import Path

IMPORT = re.compile(r'^import (\{[^}]*\})\s+from "\./(\w+)\.js";$', re.MULTILINE)
EXPORT = re.compile(r"^export ((?:function|const|class) (\w+))", re.MULTILINE)


def scoped(name: str, text: str) -> str:
    exported = ", ".join(match[2] for match in EXPORT.finditer(text))
    body = EXPORT.sub(r"\1", IMPORT.sub(r"const \1 = module_\2;", text))
    return f"const module_{name} = (() => {{\n{body}return {{ {exported} }};\n}})();\n"


def script(files: list[Path]) -> str:
    texts = {file.stem: file.read_text(encoding="utf-8") for file in files}
    needs = {name: [match[2] for match in IMPORT.finditer(text)] for name, text in texts.items()}
    return "".join(scoped(name, texts[name]) for name in TopologicalSorter(needs).static_order())


def main(output: Path, files: list[Path]) -> None:
    text = (script(files) if output.suffix == ".js"
            else "".join(file.read_text(encoding="utf-8") for file in files))
    if re.search(r"</script|</style|<!--|\r", text, re.IGNORECASE):
        sys.exit(f"{output.name} holds text that would end its element, or change its hash")
    output.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
