"""Fitting a recipe's classifiers to the training photos' vectors."""

from functools import partial

from torch import Tensor

from eventrec.fitting.classifier import Task, calibrate_probabilities, fit_calibrated
from eventrec.fitting.texts import Texts
from eventrec.model.classifier import CalibratedClassifier
from eventrec.model.head import Head, groups_of
from eventrec.model.none import fit_none
from eventrec.model.rows import FileRows
from eventrec.plugin import NoneClassifier
from eventrec.recipes.components import create, reads_probabilities, reads_text
from eventrec.recipes.recipe import Recipe


def fit_head(
    recipe: Recipe,
    rows: FileRows,
    task: Task,
    texts: Texts,
    *,
    learn_none: bool = True,
    ruled_out: Tensor | None = None,
) -> Head:
    """`rows` and `texts` have the recipe's streams, each of unit length.

    The first rows are those of `task.labels`. Any others are unlabelled. When learning from
    answers, `ruled_out` (A, K) has the classes that each of the first A rows doesn't show.
    """
    make = partial(create, "classifier", recipe.classifier)
    labelled = rows.take(range(len(task.labels)))
    classifiers: list[CalibratedClassifier] = []
    none_classifiers: list[NoneClassifier | None] = []
    for group in groups_of(recipe):
        own_rows = rows.select(*group)
        own_texts = texts.select(group.streams).laid_out(own_rows.widths, group.weights)
        if reads_probabilities(recipe):
            classifiers.append(calibrate_probabilities(make(), labelled.select(*group), task))
        else:
            class_texts = own_texts.classes if own_texts and reads_text(recipe) else None
            classifiers.append(fit_calibrated(make, labelled.select(*group), task, class_texts))
        none = None
        if learn_none:
            none = fit_none(
                recipe,
                own_rows,
                task.labels,
                task.classes,
                task.background,
                own_texts,
                task.seed,
                ruled_out,
            )
        none_classifiers.append(none)
    return Head(recipe, rows.widths, classifiers, none_classifiers, task.background)
