"""The manual's code and commands are real, and its links lead somewhere. See also .ci/manual.py."""

import re
import subprocess
import sys
from pathlib import Path

import typer

import eventrec
from eventrec.cli.app import app

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_recipe():
    screened, fused = blocks("recipes.md", "toml")
    Path("s.toml").write_text(screened), Path("r.toml").write_text(fused)
    assert eventrec.make_recipe("s.toml") == eventrec.make_recipe("screened")
    assert eventrec.make_recipe("r.toml").weights == [1, 0.5]


def test_the_tutorial_is_the_example_package():
    package, shown = ROOT / "examples/eventrec-bilinear", {}
    for code in blocks("plugins.md", "python") + blocks("plugins.md", "toml"):
        name, _, text = code.removeprefix("# ").partition("\n")
        shown[package / name] = text
    files = [*package.rglob("*.py"), *package.rglob("*.toml")]
    assert shown == {file: file.read_text() for file in files}


def test_the_command_reference_is_current():
    subprocess.run([sys.executable, ROOT / ".ci/commands.py", "now.md"], check=True)
    assert Path("now.md").read_text() == (ROOT / "docs/commands.md").read_text(), "run make docs"


def test_every_printed_command_has_its_flags():
    commands = typer.main.get_command(app).commands
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        text = page.read_text().replace("\\\n", "") if page.name != "commands.md" else ""
        for name, rest in re.findall(r"(?:^|`|-m )eventrec ([a-z][a-z-]+) ([^`#\n]*)", text, re.M):
            if name in commands:
                family = [commands[name], *getattr(commands[name], "commands", {}).values()]
                known = {o for c in family for p in c.params for o in p.opts + p.secondary_opts}
                assert set(re.findall(r"--[a-z-]+", rest)) <= known, (page, rest)


def test_links():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            text = (page.parent / (file or page.name)).read_text(errors="replace")
            titles = re.findall(r"^#+ (.*)", text.replace("`", ""), re.M)
            headings = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            assert not anchor or anchor in headings, (page, anchor)
