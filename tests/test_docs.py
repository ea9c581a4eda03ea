"""The manual's recipe and plugin work as printed, and its links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import eventrec

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_recipe():
    Path("r.toml").write_text(blocks("recipes.md", "toml")[0])
    assert eventrec.make_recipe("r.toml").weights == [1, 0.5]


def test_the_plugin(example, new_process):
    for code in blocks("plugins.md", "python"):
        path = Path(code.splitlines()[0].removeprefix("# "))
        path.parent.mkdir(exist_ok=True)
        path.write_text(code)
    (info := Path("roots-1.dist-info")).mkdir()
    (info / "METADATA").write_text("Name: roots\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[eventrec]\nroots = eventrec_roots\n")
    subprocess.run([sys.executable, "-m", "pytest", "test_root.py"], check=True)
    flags = ("--backbone", "toy", "--normalizer", "root", "--set", "root.power=0.25")
    assert "> root >" in new_process("run", example, *flags).stderr


def test_links():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            text = (page.parent / (file or page.name)).read_text()
            headings = [h.lower().replace(" ", "-") for h in re.findall(r"^#+ (.*)", text, re.M)]
            assert not anchor or anchor in headings, (page, anchor)
