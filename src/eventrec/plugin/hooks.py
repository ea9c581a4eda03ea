"""The one hook through which packages offer their components."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

import pluggy

from eventrec.plugin.weights.store import Published

Kind = Literal["backbone", "tap", "normalizer", "encoder", "classifier", "recipe", "preset"]
KINDS: tuple[Kind, ...] = get_args(Kind)

hookspec = pluggy.HookspecMarker("eventrec")
hookimpl = pluggy.HookimplMarker("eventrec")


@dataclass(frozen=True)
class Component:
    """A light record of something that a package offers.

    `target` is "module:Class", imported on first use; for a recipe or a preset it is
    "package:file.toml".
    A name such as "timm:NAME" declares a family: what the user types after the colon
    is the constructor's first argument. With `folders` that may name a folder, which the core
    makes absolute. A backbone with `weights` has them fetched by the core.
    Stored vectors are kept until `version` is raised, which its author does when the component's
    output changes. Without one, they are kept only while the package's version and code stay.
    """

    kind: Kind
    name: str
    summary: str
    target: str
    weights: Published | None = None
    folders: bool = False
    version: int | None = None


@hookspec
def eventrec_components() -> Iterable[Component]:  # type: ignore[empty-body]
    """List this package's components, without importing their modules."""
