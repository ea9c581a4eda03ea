"""A model from class names alone."""

import io
from pathlib import Path

import torch

from eventrec.errors import UsageError
from eventrec.features.hardware import Hardware
from eventrec.files import StrPath
from eventrec.model.fit import names_for
from eventrec.model.head import Head
from eventrec.model.judge import Task
from eventrec.model.model import Model
from eventrec.model.pipeline import Pipeline, Weights
from eventrec.model.recipe import Recipe
from eventrec.model.resolve import make_recipe, matches_text, reads_text
from eventrec.model.rows import FileRows
from eventrec.model.texts import Texts
from eventrec.photos.find import LeftOut
from eventrec.photos.labelled import read_set
from eventrec.words.lists import Labels, builtin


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
    """A model of `labels` and of the classes in `data`, or else of the built-in vocabulary.

    No photo is looked at.
    """
    recipe = make_recipe(recipe)
    if not (reads_text(recipe) and all(map(matches_text, recipe.streams))):
        raise UsageError(
            f"Names alone need a recipe that reads text in every stream, unlike {recipe}; "
            "use default, fast or best."
        )
    if labels is None and data is None:
        labels = builtin("events", "festivals")
    names, found = names_for(recipe, labels, background), set()
    if data is None:
        names = names.among(())
    else:
        photos = read_set(Path(data), LeftOut())
        found = {e.label for e in photos.train + photos.val + photos.test if e.label}
        names = names.among(found, photos.empty)
    classes = sorted({*found, *names.described}) if found else list(names.described)

    pipeline = Pipeline(recipe, Hardware.choose(device, precision, recipe.precision), cache)
    pipeline.without_labels(weights)
    pipeline.refuse_int8()
    texts = Texts.read(pipeline, classes, names)
    rows = FileRows(io.BytesIO(), [part.shape[1] for part in texts.streams if part is not None])
    nothing = torch.empty(0, dtype=torch.int64)
    head = Head.fit(recipe, rows, Task(nothing, classes, 0), texts)
    return Model(pipeline, head, classes, names.background, nothing, 0)
