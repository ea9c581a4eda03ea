"""A model from class names alone."""

import io
from typing import Unpack

import torch

from eventrec.errors import UsageError
from eventrec.files import StrPath
from eventrec.fitting.classifier import Task
from eventrec.fitting.fit import names_for
from eventrec.fitting.head import fit_head
from eventrec.fitting.screen import with_screen
from eventrec.fitting.texts import Texts
from eventrec.inference.options import RunKeywords, RunOptions
from eventrec.model.model import Model
from eventrec.model.opening import open_unlabelled
from eventrec.model.pipeline import Pipeline
from eventrec.model.rows import FileRows
from eventrec.photos.find import LeftOut
from eventrec.photos.label_table import Data
from eventrec.photos.labelled import check_has_events, read_set
from eventrec.recipes.components import learns_from_names
from eventrec.recipes.recipe import Recipe
from eventrec.recipes.resolve import make_recipe
from eventrec.words.lists import Labels, vocabulary
from eventrec.words.names import Names


def zero_shot(
    labels: Labels | None = None,
    recipe: Recipe | StrPath = "default",
    *,
    data: Data | None = None,
    background: str | None = None,
    **options: Unpack[RunKeywords],
) -> Model:
    """A model of `labels` and of the classes in `data`, or else of the default vocabulary.

    No photo is looked at.
    """
    recipe = make_recipe(recipe)
    if not learns_from_names(recipe):
        raise UsageError(
            f"Names alone need a recipe that reads text in every stream, unlike {recipe}; "
            "use the default recipe."
        )
    if labels is None and data is None:
        labels = vocabulary("events")
    names, found = names_for(recipe, labels, background), set()
    if data is None:
        names = names.among(())
    else:
        photos = read_set(data, LeftOut(), for_training=False)
        found = {e.label for e in photos.train + photos.val + photos.test if e.label}
        names = names.among(found, photos.empty)
    classes = sorted({*found, *names.described}) if found else list(names.described)
    check_has_events(classes, names)

    return model_of_names(open_unlabelled(recipe, RunOptions(**options)), classes, names)


def model_of_names(pipeline: Pipeline, classes: list[str], names: Names) -> Model:
    recipe = pipeline.recipe
    texts = Texts.read(pipeline, recipe, classes, names)
    rows = FileRows(io.BytesIO(), [part.classes.shape[1] for part in texts.streams if part])
    head = fit_head(recipe, rows, Task.of([], classes, names.background, seed=0), texts)
    model = Model(pipeline, head, classes, names.background, torch.empty(0, dtype=torch.int64), 0)
    return with_screen(model, names, lambda quicker: model_of_names(quicker, classes, names))
