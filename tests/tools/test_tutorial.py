"""Runs the commands of docs/tutorial.md, in order, as a reader would."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Tutorial(unittest.TestCase):
    def test_every_command_works(self) -> None:
        blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text(),
                            re.M | re.S)
        path = f"{Path(os.environ['STALLMAP']).parent}:{os.environ['PATH']}"
        with tempfile.TemporaryDirectory() as work:
            Path(work, "examples").symlink_to(ROOT / "examples")
            run = subprocess.run(["bash", "-exc", "".join(blocks)], cwd=work, text=True,
                                 env={**os.environ, "PATH": path}, stdout=subprocess.PIPE,
                                 stderr=subprocess.STDOUT)
        self.assertEqual(run.returncode, 0, run.stdout)
        for shown in ["Measured:", "27: if (x < y)", "B  after.stallmap", "B: ./fixed"]:
            self.assertIn(shown, run.stdout)


if __name__ == "__main__":
    unittest.main()
