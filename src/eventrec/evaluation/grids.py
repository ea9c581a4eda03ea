"""The recipes that `compare` runs: a grid of choices, or the paper's Table 1."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from msgspec.structs import replace

from eventrec.errors import UsageError
from eventrec.files import StrPath
from eventrec.plugin import Layers
from eventrec.recipes.recipe import Choice, Recipe, Stream
from eventrec.recipes.resolve import layers_of, make_recipe
from eventrec.recipes.settings import NoSuchOwner
from eventrec.recipes.tuned import EVENTS


@dataclass
class Cell:
    """A recipe, and its place in the table."""

    recipe: Recipe
    row: dict[str, str]
    column: str | None = None


def grid(
    base: Recipe | StrPath | list[StrPath] = "default",
    *,
    backbone: Sequence[str] = (),
    tap: Sequence[str] = (),
    normalizer: Sequence[str] = (),
    encoder: Sequence[str] = (),
    classifier: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    **shared: Any,
) -> list[Cell]:
    """A cell for each different combination. A backbone or tap such as "a+b" fuses the two.

    A list of recipes is one more axis. `shared` are further arguments of `make_recipe`.
    """
    cells: list[Cell] = []
    axes = (names or [""] for names in (backbone, tap, normalizer, encoder, classifier))
    bases = base if isinstance(base, list) else [base]
    for start, (nets, taps, normalizing, encoding, classifying) in product(bases, product(*axes)):
        recipe = make_recipe(
            start,
            backbone=nets.split("+") if nets else (),
            tap=taps.split("+") if taps else (),
            normalizer=normalizing or None,
            encoder=encoding or None,
            classifier=classifying or None,
            **shared,
        )
        if all(recipe != cell.recipe for cell in cells):
            names = [{k: c.short for k, c in stream.choices().items()} for stream in recipe.streams]
            row = {str(kind): _joined([n[kind] for n in names], "+") for kind in names[0]}
            row = {"recipe": str(start), **row} if len(bases) > 1 else row
            cells.append(Cell(recipe, {**row, "classifier": recipe.classifier.name}))
    return _with_settings(cells, settings or {})


def table1(
    base: Recipe | StrPath = "oscnn-fusion",
    *,
    settings: Mapping[str, Any] | None = None,
    **shared: Any,
) -> list[Cell]:
    """Layers down; object, scene and both across. `base` gives the nets, views and schedule."""
    base = make_recipe(base, **shared)
    nets = {s.role: Stream(s.backbone, finetune=s.finetune) for s in base.streams if s.role}
    if not nets:
        raise UsageError("Table 1 needs a recipe whose streams have roles, such as oscnn-fusion.")
    rows = {role: _rows(net) for role, net in nets.items()}
    columns = {role: [role] for role in nets} | ({"both": list(nets)} if len(nets) > 1 else {})
    cells = []
    for place in sorted({place for own in rows.values() for place in own}):
        found = {role: own[place] for role, own in rows.items() if place in own}
        names = ["+".join(s.choices()["tap"].name for s in streams) for streams in found.values()]
        row = {"scenario": place[0], "layer": _joined(names, " / ").replace(EVENTS, "softmax")}
        for column, roles in columns.items():
            if set(roles) <= set(found):
                recipe = replace(base, streams=[s for role in roles for s in found[role]])
                if place[0] == "1":
                    recipe = replace(recipe, classifier=Choice("softmax"), fuse="scores")
                if not any(stream.finetune for stream in recipe.streams):
                    recipe = replace(recipe, finetune=None)
                cells.append(Cell(make_recipe(recipe), row, column))
    return _with_settings(cells, settings or {})


def _rows(net: Stream) -> dict[tuple[str, int], list[Stream]]:
    """A net's streams for each row, by scenario and distance from the usual layer."""

    def tapping(layer: str, fisher: bool = False) -> Stream:
        return replace(net, tap=Choice(layer), encoder=Choice("fisher") if fisher else None)

    def near(usual: str, names: Sequence[str]) -> dict[int, str]:
        return {n - names.index(usual): name for n, name in enumerate(names)}

    layers = layers_of(net)
    rows = {("2", 0): [replace(tapping(layers.usual_global), finetune=False)]}
    if net.finetune:
        rows["1", 0] = [tapping(EVENTS)]
        for offset, name in near(layers.usual_global, layers.pooled[:-1]).items():
            rows["3", offset] = [tapping(name)]
    for offset, name in near(layers.usual_local, _stage(layers)).items():
        rows["4", offset] = [tapping(name, fisher=True)]
    rows["fusion", 0] = [tapping(layers.usual_local, fisher=True), tapping(layers.usual_global)]
    return rows


def _stage(layers: Layers) -> tuple[str, ...]:
    """The local layers at the usual one's resolution: conv5_1 to conv5_4 in VGG-19."""
    usual = layers.local.index(layers.usual_local)
    ends = [layers.local.index(name) + 1 for name in layers.stages]
    start = max((end for end in ends if end <= usual), default=usual)
    return layers.local[start : min((end for end in ends if end > usual), default=usual + 1)]


def _joined(names: Sequence[str], between: str) -> str:
    return between.join(dict.fromkeys(names))


def _with_settings(cells: list[Cell], settings: Mapping[str, Any]) -> list[Cell]:
    """A setting applies to the cells that have its owner, and some cell must."""
    refusals: dict[str, list[NoSuchOwner]] = {key: [] for key in settings}
    for cell, (key, value) in product(cells, settings.items()):
        try:
            cell.recipe = make_recipe(cell.recipe, settings={key: value})
        except NoSuchOwner as error:
            refusals[key].append(error)
    for errors in refusals.values():
        if len(errors) == len(cells):
            raise errors[0]
    return cells
