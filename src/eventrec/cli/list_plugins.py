"""eventrec list-plugins"""

import inspect
import json
from dataclasses import asdict
from typing import Annotated, Any

from typer import Argument, Option

from eventrec.cli.show import show_table
from eventrec.cli.weights import facts, show_weights, status
from eventrec.errors import unknown
from eventrec.plugin.hooks import KINDS
from eventrec.plugin.options import parameters
from eventrec.plugin.registry import Installed, registry
from eventrec.terminal import printable


def _kinds_and_names() -> list[str]:
    return [*KINDS, *(item.component.name for item in registry().installed)]


def list_plugins(
    what: Annotated[
        str | None,
        Argument(
            metavar="[KIND|NAME]",
            help=f"One of {', '.join(KINDS)}; or a name, to see its options.",
            autocompletion=_kinds_and_names,
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the installed components: backbones, taps, encoders, classifiers, recipes and more."""
    found = registry()
    kinds = [kind for kind in KINDS if what in (None, kind, f"{kind}s")]
    if what and not kinds:
        _describe(what, as_json)
        return
    rows = [
        _record(item) for kind in kinds for item in found.installed if item.component.kind == kind
    ]
    if as_json:
        broken = [
            {
                "kind": "broken",
                "name": item.entry_point,
                "package": item.package,
                "error": item.error,
            }
            for item in found.broken
        ]
        print(json.dumps(rows + broken, indent=2))
        return
    cells = [(row["kind"], row["name"], row["summary"], row["package"]) for row in rows]
    cells += [("broken", item.entry_point, item.error, item.package) for item in found.broken]
    show_table(("Kind", "Name", "Summary", "Package"), cells)
    if "backbone" in kinds:
        print()
        show_weights()


def _record(item: Installed) -> dict[str, Any]:
    fields = {name: getattr(item.component, name) for name in ("kind", "name", "summary")}
    if record := item.component.weights:
        fields["weights"] = asdict(record) | {"status": status(item.component.name, record)}
    return fields | {"package": item.package, "version": item.version}


def _describe(name: str, as_json: bool) -> None:
    """Unlike the list, this imports the component."""
    items = [item for kind in KINDS for item in registry().offers(kind, name)]
    if not items:
        raise unknown("kind or plugin", name, _kinds_and_names())
    records = [_record(item) | _details(item, name) for item in items]
    if as_json:
        print(json.dumps(records, indent=2, default=repr))
        return
    for item, record in zip(items, records, strict=True):
        text = "{name} ({kind}, from {package} {version}; licence: {licence})\n{summary}\n\n{about}"
        print("\n".join(map(printable, text.format(**record).strip().splitlines())))
        if published := item.component.weights:
            for fact in (f"Weights: {status(name, published)}", *facts(published)):
                print(printable(fact))
        for group, layers in record.get("layers", {}).items():
            print(printable(f"{group.capitalize()} layers: {', '.join(layers)}"))
        if record.get("options"):
            print()
            show_table(("--set", "Default"), record["options"].items())


def _details(item: Installed, name: str) -> dict[str, Any]:
    if item.component.kind in ("recipe", "preset"):
        return {"licence": item.licence, "about": item.text()}
    cls, family = item.load(), name.partition(":")[0]
    options = {
        f"{family}.{key}": "(required)"
        if parameter.default is parameter.empty
        else parameter.default
        for key, parameter in parameters(cls).items()
    }
    details: dict[str, Any] = {
        "licence": item.licence,
        "about": inspect.cleandoc(cls.__doc__ or ""),
        "options": options,
    }
    if item.component.kind == "backbone" and not name.endswith(":NAME"):
        layers = registry().create("backbone", name).layers
        details["layers"] = {"local": layers.local, "global": layers.pooled}
    return details
