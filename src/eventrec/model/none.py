"""Putting a model's classes in the form that a classifier of "none" learns from.

It is here, and not with the rest of fitting, because opening a model of format 2 needs it too.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.model.rows import FileRows
from eventrec.plugin import UNLABELLED, Examples, NoneClassifier
from eventrec.recipes.components import create_none_classifier
from eventrec.recipes.recipe import Recipe

NOTHING_TEACHES_NONE = (
    "This model can't tell which photos show none of its events, since its class names are no "
    "help and it was fitted without other photos"
)
REMEDIES = (
    "fit it again with --archive PHOTOS, with a folder Non-Class, or with descriptive names and "
    "the default recipe"
)


class TextRows(NamedTuple):
    """Embedded texts, with the columns of the photos' vectors."""

    classes: Tensor  # (K, D)
    negatives: Tensor  # (M, D): the negative prompts
    logit_scale: float


def fit_none(
    recipe: Recipe,
    rows: FileRows,
    labels: Tensor,
    classes: Sequence[str],
    background: int | None,
    texts: TextRows | None,
    seed: int,
    ruled_out: Tensor | None = None,
) -> NoneClassifier | None:
    """None if nothing can teach it. Any rows after those of `labels` are unlabelled.

    `ruled_out` (A, K) has the classes that people say each of the first A rows doesn't show.
    """
    events = [number for number in range(len(classes)) if number != background]
    renumbered = torch.full((len(classes),), len(events))
    renumbered[events] = torch.arange(len(events))
    unlabelled = torch.full((len(rows) - len(labels),), UNLABELLED)
    names = [classes[number] for number in events]
    examples = Examples(rows, torch.cat([renumbered[labels], unlabelled]), names, seed)
    if ruled_out is not None:
        ruled_out = F.pad(ruled_out[:, events], (0, 0, 0, len(rows) - len(ruled_out)))
        with_none = examples.labels.masked_fill(ruled_out.all(1), len(events))
        examples = replace(examples, labels=with_none, ruled_out=ruled_out)
    if texts:
        examples = replace(
            examples,
            texts=texts.classes[events],
            negative_texts=texts.negatives,
            logit_scale=texts.logit_scale,
        )
    classifier = create_none_classifier(recipe).fit(examples)
    return classifier if classifier.state else None
