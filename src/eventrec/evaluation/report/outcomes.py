"""The label that each scored photo got beside its true one, and their counts for each class."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from eventrec.evaluation.metrics import Evaluation
from eventrec.evaluation.scored import NONE, Scored


class Outcome(NamedTuple):
    """Classes are numbers. NONE stands for the background, a class the model lacks, or no label."""

    path: Path
    truth: int
    said: int
    true_score: float
    said_score: float
    filed_as: str = ""  # the photo's own class, if the model lacks it


def given_labels(scored: Scored, evaluation: Evaluation) -> list[Outcome]:
    """With the labels and scores of `predict`. None's score is what the events leave over."""
    numbers = {name: number for number, name in enumerate(scored.classes)}
    outcomes = []
    for row, label in zip(evaluation.predictions, evaluation.labels, strict=True):
        if row.error:
            continue
        truth = scored.event(numbers.get(label, NONE))
        said = NONE if row.label is None else scored.event(numbers[row.label])
        rest = max(0, 1 - sum(row.scores.values()))
        scores = [rest if k == NONE else row.scores[scored.classes[k]] for k in (truth, said)]
        filed_as = label if label in evaluation.counted_as_none else ""
        outcomes.append(Outcome(row.path, truth, said, scores[0], scores[1], filed_as))
    return outcomes


def likeliest_classes(scored: Scored) -> list[Outcome]:
    """With the labels and scores of `predict --no-reject`."""
    outcomes = []
    for path, truth, scores in zip(scored.paths, scored.truth.tolist(), scored.scores, strict=True):
        true_score = 0 if truth == NONE else float(scores[truth])
        said = scored.event(int(scores.argmax()))
        outcomes.append(Outcome(path, scored.event(truth), said, true_score, float(scores.max())))
    return outcomes


class Tally(NamedTuple):
    photos: int = 0  # of the class
    given: int = 0  # photos that got its label
    right: int = 0

    @classmethod
    def of_each_class(cls, outcomes: Sequence[Outcome]) -> dict[int, Self]:
        """For each class that has a photo or was given to one."""
        photos = Counter(outcome.truth for outcome in outcomes)
        given = Counter(outcome.said for outcome in outcomes)
        right = Counter(outcome.said for outcome in outcomes if outcome.said == outcome.truth)
        return {k: cls(photos[k], given[k], right[k]) for k in photos | given}

    @classmethod
    def total(cls, tallies: Sequence[Self]) -> Self:
        return cls(*(sum(column) for column in zip(*tallies, strict=True)))

    @property
    def precision(self) -> float | None:
        return self.right / self.given if self.given else None

    @property
    def recall(self) -> float | None:
        return self.right / self.photos if self.photos else None

    @property
    def f1(self) -> float:
        return 2 * self.right / max(self.photos + self.given, 1)

    @property
    def mistakes(self) -> int:
        """Its photos that were missed, and other photos that got its label."""
        return self.photos + self.given - 2 * self.right
