"""Fitting a classifier, and calibrating its scores out of fold."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from eventrec.model.classifier import CalibratedClassifier
from eventrec.model.rows import FileRows
from eventrec.photos.label_file import Entry
from eventrec.plugin import SearchesSettings, stratified_folds
from eventrec.plugin.calibration import fit_temperature, fit_temperature_and_knee
from eventrec.terminal import progress

FOLDS = 5
ENOUGH_HELD_OUT = 600  # photos; two numbers need no more, and each fold costs a fit
FEWEST_UNSEEN = 5


@dataclass(frozen=True)
class Task:
    """What a classifier learns from, apart from the rows and texts."""

    labels: Tensor
    classes: Sequence[str]
    seed: int
    background: int | None = None
    search_rows: int | None = None  # about how many rows a search for settings may use; None is all
    # Rows that no network was fine-tuned on. If there are enough, only they calibrate.
    unseen: frozenset[int] = frozenset()

    @classmethod
    def of(
        cls, train: Sequence[Entry], classes: Sequence[str], background: str | None, seed: int
    ) -> Self:
        numbers: dict[str | None, int] = {name: number for number, name in enumerate(classes)}
        labels = torch.tensor([numbers[entry.label] for entry in train], dtype=torch.int64)
        return cls(labels, classes, seed, numbers.get(background))


def fit_calibrated(
    make: Callable[[], Any], rows: FileRows, task: Task, texts: Tensor | None
) -> CalibratedClassifier:
    """Fit on all rows, then again without each fold, to see how it scores unseen photos."""
    if len(task.classes) == 1:
        return CalibratedClassifier(None)

    def fit(classifier: Any, rows: FileRows, labels: Tensor) -> Any:
        if texts is None:
            return classifier.fit(rows, labels, task.classes, task.seed)
        return classifier.fit(rows, labels, task.classes, task.seed, texts)

    labels, folds = task.labels, _folds(task)
    out_of_fold = []
    with progress("Fitting the classifier", len(folds) + 1) as advance:
        classifier = make()
        sample = _unseen_sample(task) or _search_sample(task)
        if sample and isinstance(classifier, SearchesSettings):
            classifier = fit(classifier, rows.take(sample), labels[sample]).settled()
        classifier = fit(classifier, rows, labels)
        for held_out in folds:
            advance(1)
            kept = sorted(set(range(len(rows))) - set(held_out))
            trial = classifier.settled() if isinstance(classifier, SearchesSettings) else make()
            trial = fit(trial, rows.take(kept), labels[kept])
            out_of_fold += [trial.scores(block) for block in rows.take(held_out).blocks()]
    if folds:
        scores, truth = torch.cat(out_of_fold), labels[[row for fold in folds for row in fold]]
    elif len(rows) and (texts is None or not classifier.text_weight):  # one photo a class
        scores, truth = classifier.scores(rows.matrix()), labels
    else:
        return CalibratedClassifier(classifier)
    return CalibratedClassifier(classifier, *fit_temperature_and_knee(scores, truth))


def calibrate_probabilities(classifier: Any, rows: FileRows, task: Task) -> CalibratedClassifier:
    """For a classifier that passes on a fine-tuned network's own probabilities."""
    if len(task.unseen) < FEWEST_UNSEEN:
        return CalibratedClassifier(classifier)
    unseen = sorted(task.unseen)
    scores = classifier.scores(rows.take(unseen).matrix())
    return CalibratedClassifier(classifier, fit_temperature(scores, task.labels[unseen]))


def _unseen_sample(task: Task) -> list[int] | None:
    """The rows that a search may trust after fine-tuning, if they are enough to search on.

    The others are too easy, even when a fold holds them out. They stand in only for a class that
    has no unseen row.
    """
    labels = task.labels.tolist()
    unseen = Counter(labels[row] for row in task.unseen)
    if max(unseen.values(), default=0) < 2:
        return None
    return [row for row, label in enumerate(labels) if row in task.unseen or label not in unseen]


def _search_sample(task: Task) -> list[int] | None:
    """Some rows of each class, or None if the search may use them all."""
    labels = task.labels
    if task.search_rows is None or len(labels) <= task.search_rows:
        return None
    order = torch.randperm(len(labels), generator=torch.Generator().manual_seed(task.seed))
    kept = [
        order[labels[order] == label][: max(FOLDS, size * task.search_rows // len(labels))]
        for label, size in enumerate(labels.bincount().tolist())
    ]
    return torch.cat(kept).sort().values.tolist()


def _folds(task: Task) -> list[list[int]]:
    """As many as it takes to hold out enough photos."""
    folds: list[list[int]] = []
    for fold in stratified_folds(task.labels, FOLDS, task.seed):
        if len(task.unseen) >= FEWEST_UNSEEN:
            fold = [row for row in fold if row in task.unseen]
        if fold and sum(map(len, folds)) < ENOUGH_HELD_OUT:
            folds.append(fold)
    return folds
