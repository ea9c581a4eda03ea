"""From the streams' vectors to scores, by fusing features (equations 2 to 5) or scores (1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import torch
from torch import Tensor

from eventrec.model.calibrate import fit_classifier
from eventrec.model.recipe import Recipe
from eventrec.model.resolve import create, reads_probabilities
from eventrec.model.rows import FileRows
from eventrec.plugin import Classifier


@dataclass
class Head:
    """One classifier for all streams, or one for each."""

    recipe: Recipe
    widths: Sequence[int]
    classifiers: list[Classifier]
    temperatures: list[float]

    @classmethod
    def fit(
        cls, recipe: Recipe, rows: FileRows, labels: Tensor, classes: Sequence[str], seed: int
    ) -> Self:
        """`rows` has the recipe's streams, each of unit length."""
        if reads_probabilities(recipe):
            return cls.unfitted(recipe, len(classes))
        streams = range(len(recipe.streams))
        if recipe.fuse == "scores":
            parts = [rows.select([stream]) for stream in streams]
        else:
            parts = [rows.select(streams, recipe.weights)]
        make = partial(create, "classifier", recipe.classifier)
        fitted = [fit_classifier(make, part, labels, classes, seed) for part in parts]
        return cls(recipe, rows.widths, [c for c, _ in fitted], [t for _, t in fitted])

    @classmethod
    def unfitted(cls, recipe: Recipe, classes: int) -> Self:
        """For a classifier that reads each stream's own probabilities."""
        classifiers = [create("classifier", recipe.classifier) for _ in recipe.streams]
        return cls(recipe, [classes] * len(classifiers), classifiers, [1.0] * len(classifiers))

    def scores(self, vectors: Tensor, raw: bool = False) -> Tensor:
        """(B, D) -> (B, K) in float64."""
        parts, weights = vectors.split(list(self.widths), dim=1), self.recipe.weights
        if self.recipe.fuse == "features":
            parts = (torch.cat([w * part for w, part in zip(weights, parts, strict=True)], 1),)
            weights = [1.0]
        total = torch.zeros((), dtype=torch.float64)
        for classifier, temperature, part, weight in zip(
            self.classifiers, self.temperatures, parts, weights, strict=True
        ):
            scores = classifier.scores(part.contiguous()).double()
            total = total + weight * (scores if raw else (scores / temperature).softmax(1))
        return total / sum(weights)
