"""From the streams' vectors to scores, by fusing features (equations 2 to 5) or scores (1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import torch
from torch import Tensor

from eventrec.model.judge import Judge, Task
from eventrec.model.recipe import Recipe
from eventrec.model.resolve import create, reads_probabilities
from eventrec.model.rows import FileRows
from eventrec.model.texts import Texts


@dataclass
class Head:
    """One classifier for all streams, or one for each."""

    recipe: Recipe
    widths: Sequence[int]
    judges: list[Judge]

    @classmethod
    def fit(cls, recipe: Recipe, rows: FileRows, task: Task, texts: Texts | None) -> Self:
        """`rows` and `texts` have the recipe's streams, each of unit length."""
        if reads_probabilities(recipe):
            return cls.unfitted(recipe, len(task.classes))
        streams = list(range(len(recipe.streams)))
        groups = [(streams, recipe.weights)]
        if recipe.fuse == "scores":
            groups = [([stream], [1.0]) for stream in streams]
        make, judges = partial(create, "classifier", recipe.classifier), []
        for members, weights in groups:
            part = rows.select(members, weights)
            words = texts.select(members).laid_out(part.widths, weights) if texts else None
            judges.append(Judge.fit(make, part, task, words))
        return cls(recipe, rows.widths, judges)

    @classmethod
    def unfitted(cls, recipe: Recipe, classes: int) -> Self:
        """For a classifier that reads each stream's own probabilities."""
        judges = [Judge(create("classifier", recipe.classifier)) for _ in recipe.streams]
        return cls(recipe, [classes] * len(judges), judges)

    def scores(self, vectors: Tensor, raw: bool = False) -> tuple[Tensor, Tensor]:
        """(B, D) -> the scores (B, K) in float64, and whether each photo fits any class (B,)."""
        parts, weights = vectors.split(list(self.widths), dim=1), self.recipe.weights
        if self.recipe.fuse == "features":
            parts = (torch.cat([w * part for w, part in zip(weights, parts, strict=True)], 1),)
            weights = [1.0]
        total = votes = torch.zeros((), dtype=torch.float64)
        for judge, part, weight in zip(self.judges, parts, weights, strict=True):
            scores = judge.classifier.scores(part.contiguous()).double()
            votes = votes + weight * judge.gate.passes(part, scores).double()
            total = total + weight * (scores if raw else judge.probabilities(scores))
        return total / sum(weights), votes >= sum(weights) / 2
