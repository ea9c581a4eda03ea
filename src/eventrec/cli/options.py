"""Options that several commands share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from eventrec.errors import UsageError
from eventrec.plugin.hooks import Kind
from eventrec.plugin.registry import registry

_RUNNING = "Running"

Device = Annotated[
    str,
    Option(
        help="auto, cpu, cuda or cuda:N. auto takes a GPU if there is one.",
        rich_help_panel=_RUNNING,
    ),
]
Precision = Annotated[
    Literal["auto", "float32", "bfloat16"],
    Option(
        help="auto is bfloat16 where the hardware has it; a saved model keeps its own.",
        rich_help_panel=_RUNNING,
    ),
]
NoCache = Annotated[
    bool, Option("--no-cache", help="Neither read nor fill the cache.", rich_help_panel=_RUNNING)
]
Strict = Annotated[
    bool, Option("--strict", help="Exit with 1 if a photo was skipped.", rich_help_panel=_RUNNING)
]
WeightFiles = Annotated[
    list[str] | None,
    Option(
        "--weights",
        metavar="[BACKBONE=]PATH",
        help="Your own weights file for a backbone. Repeatable.",
        rich_help_panel=_RUNNING,
    ),
]
Force = Annotated[bool, Option("--force", help="Replace existing output files.")]
ModelFile = Annotated[
    Path, Option("--model", metavar="FILE", help="A model file, or the folder of a run.")
]


def names_of(kind: Kind) -> Callable[[str], list[tuple[str, str]]]:
    """Shell completion for a kind of component."""

    def complete(incomplete: str) -> list[tuple[str, str]]:
        components = (item.component for item in registry().installed)
        offers = [(c.name.removesuffix("NAME"), c.summary) for c in components if c.kind == kind]
        return [offer for offer in offers if offer[0].startswith(incomplete)]

    return complete


def parse_weights(values: Sequence[str] | None) -> Path | dict[str, Path] | None:
    if not values:
        return None
    named = {}
    for value in values:
        name, equals, path = value.partition("=")
        if equals and not Path(value).exists():
            named[name] = Path(path).expanduser()  # shells leave a ~ after = alone
        elif len(values) == 1:
            return Path(value)
        else:
            raise UsageError("With several --weights, write each as BACKBONE=PATH.")
    return named
