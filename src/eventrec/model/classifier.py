"""A fitted classifier, with the calibration that turns its raw scores into probabilities."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from eventrec.plugin.calibration import compressed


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
        return (compressed(scores, self.knee) / self.temperature).softmax(1)

    def beats_none(self, scores: Tensor, none_score: float) -> Tensor:
        """(B,): the probability of the best class against a none with this raw score."""
        best = scores.amax(1, keepdim=True)
        both = torch.cat([best, torch.full_like(best, none_score)], dim=1)
        return (both / self.temperature).softmax(1)[:, 0]
