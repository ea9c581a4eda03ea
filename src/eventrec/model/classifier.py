"""A fitted classifier, with the calibration that turns its raw scores into probabilities."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from eventrec.model.rows import FileRows
from eventrec.plugin.calibration import fit_scale, folds, logits
from eventrec.terminal import progress


@dataclass(frozen=True)
class Task:
    """What a classifier learns from, apart from the rows and texts."""

    labels: Tensor
    classes: Sequence[str]
    seed: int
    background: int | None = None


@dataclass(frozen=True)
class CalibratedClassifier:
    classifier: Any  # a Classifier or a TextClassifier; None where there is only one class
    temperature: float = 1.0
    knee: float | None = None
    none_score: float | None = None  # a constant raw score for none, from a model of format 2

    def raw_scores(self, vectors: Tensor) -> Tensor:
        if self.classifier is None:
            return torch.zeros(len(vectors), 1, dtype=torch.float64)
        scores: Tensor = self.classifier.scores(vectors).double()
        return scores

    def probabilities(self, scores: Tensor) -> Tensor:
        return logits(scores, self.temperature, self.knee).softmax(1)

    def beats_none(self, scores: Tensor, none_score: float) -> Tensor:
        """(B,): the probability of the best class against a none with this raw score."""
        best = scores.amax(1, keepdim=True)
        both = torch.cat([best, torch.full_like(best, none_score)], dim=1)
        return (both / self.temperature).softmax(1)[:, 0]

    @classmethod
    def fit(cls, make: Callable[[], Any], rows: FileRows, task: Task, texts: Tensor | None) -> Self:
        """Fit on all rows, then again without each fold, to see how it scores unseen photos."""
        if len(task.classes) == 1:
            return cls(None)

        def fitted(classifier: Any, rows: FileRows, labels: Tensor) -> Any:
            if texts is None:
                return classifier.fit(rows, labels, task.classes, task.seed)
            return classifier.fit(rows, labels, task.classes, task.seed, texts)

        labels, parts = task.labels, folds(task.labels, task.seed)
        out_of_fold = []
        with progress("Fitting the classifier", len(parts) + 1) as advance:
            classifier = fitted(make(), rows, labels)
            for held in parts:
                advance(1)
                kept = sorted(set(range(len(rows))) - set(held))
                trial = getattr(classifier, "settled", make)()
                trial = fitted(trial, rows.take(kept), labels[kept])
                out_of_fold += [trial.scores(block) for block in rows.take(held).blocks()]
        if parts:
            held_out = [row for held in parts for row in held]
            return cls(classifier, *fit_scale(torch.cat(out_of_fold), labels[held_out]))
        if len(rows) and (texts is None or not classifier.text_weight):  # one photo a class
            return cls(classifier, *fit_scale(classifier.scores(rows.matrix()), labels))
        return cls(classifier)
