"""A model from class names alone."""

import io
from pathlib import Path

import torch

from eventrec.errors import UsageError
from eventrec.files import StrPath
from eventrec.fitting.fit import names_for, task_of
from eventrec.fitting.texts import Texts
from eventrec.inference.hardware import Hardware
from eventrec.model.head import Head
from eventrec.model.model import Model
from eventrec.model.pipeline import Pipeline, Weights
from eventrec.model.rows import FileRows
from eventrec.photos.find import LeftOut
from eventrec.photos.labelled import check_has_events, read_set
from eventrec.recipes.recipe import Recipe
from eventrec.recipes.resolve import make_recipe, matches_text, reads_text
from eventrec.words.lists import Labels, vocabulary


def zero_shot(
    labels: Labels | None = None,
    recipe: Recipe | StrPath = "default",
    *,
    data: StrPath | None = None,
    background: str | None = None,
    weights: Weights = None,
    device: str = "auto",
    precision: str = "auto",
    cache: bool = True,
) -> Model:
    """A model of `labels` and of the classes in `data`, or else of the default vocabulary.

    No photo is looked at.
    """
    recipe = make_recipe(recipe)
    if not (reads_text(recipe) and all(map(matches_text, recipe.streams))):
        raise UsageError(
            f"Names alone need a recipe that reads text in every stream, unlike {recipe}; "
            "use default, fast or best."
        )
    if labels is None and data is None:
        labels = vocabulary("events")
    names, found = names_for(recipe, labels, background), set()
    if data is None:
        names = names.among(())
    else:
        photos = read_set(Path(data), LeftOut())
        found = {e.label for e in photos.train + photos.val + photos.test if e.label}
        names = names.among(found, photos.empty)
    classes = sorted({*found, *names.described}) if found else list(names.described)
    check_has_events(classes, names)

    pipeline = Pipeline(recipe, Hardware.choose(device, precision, recipe.precision), cache)
    pipeline.without_labels(weights)
    pipeline.refuse_int8()
    texts = Texts.read(pipeline, recipe, classes, names)
    rows = FileRows(io.BytesIO(), [part.classes.shape[1] for part in texts.streams if part])
    head = Head.fit(recipe, rows, task_of([], classes, names, 0), texts)
    return Model(pipeline, head, classes, names.background, torch.empty(0, dtype=torch.int64), 0)
