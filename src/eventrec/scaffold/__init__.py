"""`new-plugin`. Each other module here is the working component that a new package starts with."""

import re
import tempfile
from importlib.util import find_spec
from pathlib import Path
from string import Template

from eventrec.errors import EventrecError, UsageError, unknown
from eventrec.files import StrPath
from eventrec.plugin.hooks import Kind
from eventrec.plugin.registry import registry

_KINDS = ("backbone", "tap", "normalizer", "encoder", "classifier")
_FILES = {
    "pyproject.toml": """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "$package"
version = "0.1.0"
description = "The $kind $name, for eventrec"
readme = "README.md"
requires-python = ">=3.14"
dependencies = ["eventrec"]

[project.entry-points.eventrec]
$name = "$module"
""",
    "README.md": """\
# $package

The $kind `$name` for eventrec. Its code is in `$module/$kind.py`.

```sh
pip install --editable . pytest
python -m pytest
eventrec list-plugins $name
eventrec run --$kind $name
```
""",
    "$module/__init__.py": '''\
"""What this package offers. Every eventrec command imports this file, so keep torch out of it."""

from eventrec.plugin import Component, hookimpl


@hookimpl
def eventrec_components() -> list[Component]:
    return [
        Component(
            kind="$kind",
            name="$name",
            summary="$summary",
            target="$module.$kind:$cls",
        )
    ]
''',
    "tests/test_$module.py": """\
from eventrec import testing


def test_conformance():
    testing.check("$kind", "$name")
""",
}


def new_plugin(name: str, kind: Kind, out: StrPath | None = None) -> Path:
    """Write an installable package into `out`, by default eventrec-NAME, and return that folder."""
    if kind not in _KINDS:
        raise unknown("kind of component", kind, _KINDS)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise UsageError(f"'{name}' can't name a plugin; use letters, digits and -, as in my-pool.")
    words = re.split("[-_]", name.lower())
    package, module = "-".join(["eventrec", *words]), "_".join(["eventrec", *words])
    if registry().offers(kind, name) or find_spec(module):
        raise UsageError(f"The name '{name}' is taken by an installed plugin; choose another.")
    folder = Path(package if out is None else out)
    if folder.is_file() or any(folder.glob("[!.]*")):
        raise EventrecError(f"{folder} exists and is not empty; give a new folder with --out.")

    code, cls = Path(__file__).with_name(f"{kind}.py").read_text(), "".join(words).title()
    facts = {"name": name, "kind": kind, "package": package, "module": module}
    facts |= {"cls": cls + kind.title(), "summary": code.split('"""')[1].rstrip(".")}
    files = _FILES | {"$module/$kind.py": code.replace("class Example", "class $cls")}
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        for place, text in files.items():
            path = Path(scratch, Template(place).substitute(facts))
            path.parent.mkdir(exist_ok=True)
            path.write_text(Template(text).substitute(facts))
        for path in list(Path(scratch).iterdir()):
            path.rename(folder / path.name)
    return folder
