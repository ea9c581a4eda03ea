"""Runs the manual's `sh` and `python` blocks with the real networks, on the built-in example."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import eventrec

root, example = Path(__file__).parents[1], eventrec.dataset("example")
FOLDERS = {"DATA": "", "photos": "train", "new-photos": "val", "archive": "val"}

for page in [root / "README.md", *sorted(root.glob("docs/*.md"))]:
    blocks = re.findall(r"```(\w+)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EVENTREC_LIBRARY"] = str(Path(folder, "library.sqlite"))
        for name, part in FOLDERS.items():
            shutil.copytree(example / part, Path(folder, name))
        files = [(re.match(r"# ([\w/]+\.\w+)", code), kind, code) for kind, code in blocks]
        for file, _, code in files:  # a block that starts with a file's name is that file
            if file:
                Path(folder, Path(file[1]).name).write_text(code, encoding="utf-8")
        for file, kind, code in files:
            if not file and (
                runner := {"sh": ["bash", "-ex"], "python": [sys.executable]}.get(kind)
            ):
                subprocess.run(
                    [*runner, "-c", code], cwd=folder, check=True, stdout=subprocess.PIPE
                )
