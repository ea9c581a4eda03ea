"""Fitting a recipe's classifiers to people's answers. docs/scores.md describes the method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from eventrec.errors import EventrecError, listed
from eventrec.fitting.classifier import Task
from eventrec.fitting.head import fit_head
from eventrec.fitting.texts import Texts
from eventrec.model.head import Head
from eventrec.model.pipeline import Pipeline
from eventrec.model.rows import MemoryRows
from eventrec.recipes.components import learns_from_names
from eventrec.recipes.recipe import Recipe
from eventrec.words.names import Names

SEARCH_ROWS = 300  # a person waits for this fit, and with more rows a search is most of its time


@dataclass(frozen=True)
class Answered:
    """Photos that people have answered for. The K columns follow the events.

    A row may have several `yes`. A row with `no` in every column shows none of the events, and
    one with only some `no` may still show another.
    """

    vectors: Tensor  # (N, D)
    yes: Tensor  # (N, K), bool
    no: Tensor  # (N, K), bool

    def __len__(self) -> int:
        return len(self.vectors)

    def take(self, rows: Tensor) -> Self:
        return type(self)(self.vectors[rows], self.yes[rows], self.no[rows])


def fit_answers(
    pipeline: Pipeline,
    widths: Sequence[int],
    events: Sequence[str],
    names: Names,
    answered: Answered,
    archive: Tensor,
    seed: int = 0,
) -> Head:
    """A head whose classes are `events`. `archive` (M, D) is a sample of the unanswered photos.

    An event with no answers is known by its name.
    """
    texts = read_texts(pipeline, events, names)
    lacking = [events[k] for k in range(len(events)) if k not in learnable(pipeline, answered)]
    if lacking:
        raise EventrecError(
            f"No answer gives a photo of {listed(lacking)}, and the recipe {pipeline.recipe} "
            "can't learn from a name; answer for some photos, or use the default recipe."
        )
    return fit_with_texts(pipeline.recipe, widths, events, texts, answered, archive, seed)


def read_texts(pipeline: Pipeline, events: Sequence[str], names: Names) -> Texts:
    """No answer is a class of its own, so there is no background class to describe."""
    return Texts.read(pipeline, pipeline.recipe, events, Names(names.described))


def learnable(pipeline: Pipeline, answered: Answered) -> list[int]:
    """The events that have a photo, or all of them if the recipe can learn from a name."""
    by_name = learns_from_names(pipeline.recipe)
    return [k for k, shown in enumerate(answered.yes.any(0)) if shown or by_name]


def fit_with_texts(
    recipe: Recipe,
    widths: Sequence[int],
    events: Sequence[str],
    texts: Texts,
    answered: Answered,
    archive: Tensor,
    seed: int,
) -> Head:
    """`fit_answers`, for a caller that fits several times and reads the texts once."""
    shown, labels = answered.yes.nonzero().unbind(1)  # a photo of two events is a row of each
    rejected = (answered.no.any(1) & ~answered.yes.any(1)).nonzero()[:, 0]
    order = torch.cat([shown, rejected])
    rows = MemoryRows(torch.cat([answered.vectors[order], archive]), widths)
    ruled_out = (answered.no & ~answered.yes)[order]
    task = Task(labels, events, seed, search_rows=SEARCH_ROWS)
    return fit_head(recipe, rows, task, texts, ruled_out=ruled_out if len(order) else None)
