"""Presets of `compare`, such as the paper's Table 1: layers down, and the networks across."""

import tomllib
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from eventrec.errors import UsageError, reason
from eventrec.evaluation.grids import Cell, Sweep, joined, swept, with_settings
from eventrec.files import StrPath
from eventrec.plugin import Layers
from eventrec.plugin.registry import registry
from eventrec.recipes.components import layers_of
from eventrec.recipes.recipe import Choice, Recipe, Stream
from eventrec.recipes.resolve import make_recipe
from eventrec.recipes.tuned import EVENTS


class Rows(msgspec.Struct, forbid_unknown_fields=True):
    """One row of a preset or, for a set of layers, a row for each."""

    scenario: str
    layers: Literal["class scores", "usual global", "each global", "each local", "usual both"]
    # True: only for networks that the base recipe fine-tunes. False: the network as published.
    finetune: bool | None = None
    encoder: str | None = None  # for local layers
    classifier: str | None = None
    fuse: Literal["features", "scores"] | None = None
    title: str | None = None  # by default, the layers' names


class Preset(msgspec.Struct, forbid_unknown_fields=True):
    base: str  # the recipe that gives the networks, the views and the schedule
    rows: list[Rows]


def preset(
    name: str,
    base: Recipe | StrPath | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    sweep: Sweep | None = None,
    **shared: Any,
) -> list[Cell]:
    """A column for each role among the base recipe's streams, and one for all of them together.

    `shared` are further arguments of `make_recipe`.
    """
    table = _read(name)
    recipe = make_recipe(base or table.base, **shared)
    nets: dict[str, Stream] = {
        s.role: Stream(s.backbone, finetune=s.finetune) for s in recipe.streams if s.role
    }
    if not nets:
        raise UsageError(f"{name} needs a recipe whose streams have roles, such as {table.base}.")
    columns = {role: [role] for role in nets}
    if len(nets) > 1:
        columns["both"] = list(nets)
    cells = []
    for rows in table.rows:
        by_role = {role: _streams(net, rows) for role, net in nets.items()}
        for offset in sorted({offset for own in by_role.values() for offset in own}):
            found = {role: own[offset] for role, own in by_role.items() if offset in own}
            taps = ["+".join(s.choices()["tap"].name for s in own) for own in found.values()]
            row = {"scenario": rows.scenario, "layer": rows.title or joined(taps, " / ")}
            for column, roles in columns.items():
                if set(roles) <= set(found):
                    streams = [stream for role in roles for stream in found[role]]
                    cells.append(Cell(_recipe(recipe, streams, rows), row, column))
    return swept(with_settings(cells, settings or {}), sweep or {})


def table1(base: Recipe | StrPath | None = None, **arguments: Any) -> list[Cell]:
    """The preset of that name."""
    return preset("table1", base, **arguments)


def _read(name: str) -> Preset:
    try:
        return msgspec.convert(tomllib.loads(registry().find("preset", name).text()), Preset)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise UsageError(f"The preset {name} has a mistake: {reason(error)}.") from None


def _recipe(base: Recipe, streams: list[Stream], rows: Rows) -> Recipe:
    recipe = replace(base, streams=streams, fuse=rows.fuse or base.fuse)
    if not any(stream.finetune for stream in streams):
        recipe = replace(recipe, finetune=None)
    return make_recipe(recipe, classifier=rows.classifier)


def _streams(net: Stream, rows: Rows) -> dict[int, list[Stream]]:
    """A network's streams for each row, by the distance of its layer from the usual one."""
    if rows.finetune and not net.finetune:
        return {}
    layers = layers_of(net)

    def tapping(layer: str) -> Stream:
        encoder = Choice(rows.encoder) if rows.encoder and layer in layers.local else None
        finetune = net.finetune and rows.finetune is not False
        return replace(net, tap=Choice(layer), encoder=encoder, finetune=finetune)

    def each(names: Sequence[str], usual: str) -> dict[int, list[Stream]]:
        return {n - names.index(usual): [tapping(name)] for n, name in enumerate(names)}

    match rows.layers:
        case "class scores":
            return {0: [tapping(EVENTS)]}
        case "usual global":
            return {0: [tapping(layers.usual_global)]}
        case "each global":
            return each([name for name in layers.pooled if name != EVENTS], layers.usual_global)
        case "each local":
            return each(_stage(layers), layers.usual_local)
        case "usual both":
            return {0: [tapping(layers.usual_local), tapping(layers.usual_global)]}


def _stage(layers: Layers) -> tuple[str, ...]:
    """The local layers at the usual one's resolution: conv5_1 to conv5_4 in VGG-19."""
    usual = layers.local.index(layers.usual_local)
    ends = [layers.local.index(name) + 1 for name in layers.stages]
    start = max((end for end in ends if end <= usual), default=usual)
    return layers.local[start : min((end for end in ends if end > usual), default=usual + 1)]
