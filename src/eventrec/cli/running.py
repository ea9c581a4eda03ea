"""The flags of every command that runs a network, declared once."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from eventrec.cli.options import RUNNING
from eventrec.errors import UsageError
from eventrec.inference.options import RunKeywords
from eventrec.inference.ray.cluster import RayCluster

Device = Annotated[
    str,
    Option(
        help="auto, cpu, cuda or cuda:N. auto takes a GPU if there is one.",
        rich_help_panel=RUNNING,
    ),
]
Precision = Annotated[
    Literal["auto", "float32", "bfloat16", "int8"],
    Option(
        help="auto is the fastest that keeps the features; a saved model keeps its own.",
        rich_help_panel=RUNNING,
    ),
]
NoCache = Annotated[
    bool,
    Option("--no-cache", help="Neither read nor fill the cache.", rich_help_panel=RUNNING),
]
Ray = Annotated[
    str | None,
    Option(
        metavar="[ADDRESS]",
        help="Run the networks on Ray: a new local instance, or the cluster at HOST:PORT or auto.",
        rich_help_panel=RUNNING,
    ),
]
WeightFiles = Annotated[
    list[str] | None,
    Option(
        "--weights",
        metavar="[BACKBONE=]PATH",
        help="Your own weights file for a backbone. Repeatable.",
        rich_help_panel=RUNNING,
    ),
]
_FLAGS = (
    ("weights", WeightFiles, None),
    ("device", Device, "auto"),
    ("precision", Precision, "auto"),
    ("no_cache", NoCache, False),
    ("ray", Ray, None),
)


def runs_networks(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command those flags, which reach it as its keyword argument `running`."""

    @wraps(command)
    def with_flags(
        weights: list[str] | None,
        device: str,
        precision: str,
        no_cache: bool,
        ray: str | None,
        **others: Any,
    ) -> None:
        with RayCluster(ray) if ray else nullcontext() as cluster:
            running = RunKeywords(
                weights=parse_weights(weights),
                device=device,
                precision=precision,
                cache=not no_cache,
                ray=cluster,
            )
            command(**others, running=running)

    # Typer reads a command's flags from its signature.
    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "running"]
    for name, kind, default in _FLAGS:
        keyword = inspect.Parameter.KEYWORD_ONLY
        parameters.append(inspect.Parameter(name, keyword, default=default, annotation=kind))
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_flags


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
