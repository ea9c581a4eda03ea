"""Scores of labelled photos, and the figures that rank and choose among the classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from eventrec.evaluation.ranking import Floats, Ints, average_precisions, calibration_error
from eventrec.recipes.recipe import Recipe

NONE = -1  # the truth of a photo whose class the model lacks


def true_classes(labels: Sequence[str], classes: Sequence[str], background: str | None) -> Ints:
    """Each label's place among the classes. One that isn't there is the background, or NONE."""
    numbers = {name: number for number, name in enumerate(classes)}
    none = numbers[background] if background else NONE
    return np.array([numbers.get(label, none) for label in labels])


@dataclass
class Scored:
    """`counts` (N, R) says how often each photo counts in each of R resamples; by default once."""

    recipe: Recipe
    classes: Sequence[str]
    paths: Sequence[Path]
    truth: Ints  # (N,)
    scores: Floats  # (N, K)
    background: str | None = None  # the class that means none

    def event(self, number: int) -> int:
        """A class's number, or NONE for the background."""
        return NONE if number == NONE or self.classes[number] == self.background else number

    @property
    def shown(self) -> list[int]:
        """The classes that have a photo."""
        return [int(number) for number in np.unique(self.truth) if number != NONE]

    def average_precisions(self, counts: Ints | None = None) -> Floats:
        """(shown classes, 2, R): the usual AP and ChaLearn's. Photos of none count against all."""
        return np.stack(
            [average_precisions(self.truth == k, self.scores[:, k], counts) for k in self.shown]
        )

    def accuracy(self, counts: Ints | None = None) -> Floats:
        """(R,), over the photos that show one of the classes."""
        counts = np.ones((len(self.truth), 1), np.int64) if counts is None else counts
        right = counts[self.scores.argmax(1) == self.truth].sum(0)
        shares: Floats = right / counts[self.truth != NONE].sum(0)
        return shares

    def calibration_error(self) -> float:
        """Over the photos that show one of the classes."""
        scores, truth = self.scores[self.truth != NONE], self.truth[self.truth != NONE]
        return calibration_error(scores.max(1), scores.argmax(1) == truth)
