"""Folds and temperatures, for the core's calibration and for a classifier's own search."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

KNEES = (3, 1, 0.3, 0.1, 0.03)  # as multiples of the scores' spread
CLEAR_GAIN = 4  # what a knee must add to the held-out log-likelihood


def stratified_folds(labels: Tensor, count: int, seed: int) -> list[list[int]]:
    """The rows of each fold that isn't empty. A class's only photo is in no fold.

    Each fold takes from all classes alike. With few photos, a class that was left smaller than the
    others would score low for that reason alone.
    """
    classes, sizes = labels.tolist(), labels.bincount().tolist()
    folds: list[list[int]] = [[] for _ in range(count)]
    dealt = [0] * len(sizes)
    for row in random.Random(seed).sample(range(len(classes)), len(classes)):
        label = classes[row]
        if sizes[label] > 1:
            folds[dealt[label] % count].append(row)
            dealt[label] += 1
    return [fold for fold in folds if fold]


def smoothed_losses(logits: Tensor, labels: Tensor) -> Tensor:
    """(N,): the cross-entropy, with labels smoothed as in Platt's method.

    The smoothing keeps the best temperature above zero when every score is right.
    """
    from torch.nn.functional import cross_entropy

    return cross_entropy(logits, labels, reduction="none", label_smoothing=1 / (len(labels) + 2))


def fit_temperature(scores: Tensor, labels: Tensor) -> float:
    """The number to divide scores (N, K) by, for the least cross-entropy."""
    scores, spread = scores.double(), _spread(scores)

    def loss(exponent: float) -> float:
        return float(smoothed_losses(scores / (spread * math.exp(exponent)), labels).mean())

    return spread * math.exp(_minimum(loss, -4, 4))


def _minimum(loss: Callable[[float], float], low: float, high: float) -> float:
    """By golden-section search. Importing SciPy for this would take longer than a small fit."""
    golden = (math.sqrt(5) - 1) / 2
    best = low + golden * (high - low)
    least = loss(best)
    while abs(high - low) > 1e-5:
        # The ends swap as needed, so that `low` is always the one further from `best`.
        trial = high - golden * (high - low)
        if (value := loss(trial)) < least:
            low, high, best, least = low, best, trial, value
        else:
            low, high = high, trial
    return best


def compressed(scores: Tensor, knee: float | None) -> Tensor:
    """Past the knee, a score's distance from the photo's median score counts by its logarithm."""
    if not knee:
        return scores
    upper_half = scores.topk(scores.shape[1] // 2 + 1).values  # ONNX has no median
    return knee * ((scores - upper_half[:, -1:]) / knee).asinh()


def fit_temperature_and_knee(scores: Tensor, labels: Tensor) -> tuple[float, float | None]:
    """A knee only where it clearly helps, as it does with the long tails of an SVM's scores."""
    scores = scores.double()

    def trial(knee: float | None) -> tuple[float, float, float | None]:
        bent = compressed(scores, knee)
        temperature = fit_temperature(bent, labels)
        return float(smoothed_losses(bent / temperature, labels).sum()), temperature, knee

    plain = trial(None)
    best = min(trial(share * _spread(scores)) for share in KNEES)
    _, temperature, knee = best if plain[0] - best[0] > CLEAR_GAIN else plain
    return temperature, knee


def _spread(scores: Tensor) -> float:
    return float(scores.std(1).mean()) or 1.0
