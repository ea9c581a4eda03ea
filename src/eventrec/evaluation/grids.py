"""The recipes that `compare` runs, from a grid of choices."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from eventrec.errors import UsageError
from eventrec.files import StrPath
from eventrec.recipes.recipe import Recipe
from eventrec.recipes.resolve import make_recipe
from eventrec.recipes.settings import NoSuchOwner

Sweep = Mapping[str, Sequence[Any]]  # the values to try for each key of --set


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
    sweep: Sweep | None = None,
    **shared: Any,
) -> list[Cell]:
    """A cell for each different combination. A backbone or tap such as "a+b" fuses the two.

    A list of recipes is one more axis, and so is each key of `sweep`, with its list of values.
    `shared` are further arguments of `make_recipe`.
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
            row = {str(kind): joined([n[kind] for n in names], "+") for kind in names[0]}
            row = {"recipe": str(start), **row} if len(bases) > 1 else row
            cells.append(Cell(recipe, {**row, "classifier": recipe.classifier.name}))
    return swept(with_settings(cells, settings or {}), sweep or {})


def joined(names: Sequence[str], between: str) -> str:
    return between.join(dict.fromkeys(names))


def with_settings(cells: list[Cell], settings: Mapping[str, Any]) -> list[Cell]:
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


def swept(cells: list[Cell], sweep: Sweep) -> list[Cell]:
    """Each cell once for each value of each key. One that lacks a key's owner stays as it is."""
    for key, values in sweep.items():
        if isinstance(values, str) or not isinstance(values, Collection) or not len(values):
            raise UsageError(f"A sweep takes a list of values for {key}, and not {values!r}.")
        varied, refusals = [], []
        for cell in cells:
            try:
                recipes = [make_recipe(cell.recipe, settings={key: value}) for value in values]
            except NoSuchOwner as error:
                refusals.append(error)
                varied.append(replace(cell, row=cell.row | {key: ""}))
                continue
            for number, (recipe, value) in enumerate(zip(recipes, values, strict=True)):
                if recipe not in recipes[:number]:
                    varied.append(Cell(recipe, cell.row | {key: str(value)}, cell.column))
        if len(refusals) == len(cells):
            raise refusals[0]
        cells = varied
    return cells
