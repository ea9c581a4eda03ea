"""From raw scores to probabilities: a softmax, with its scale and shape fitted out of fold."""

import math
import random
from itertools import accumulate

import torch
from torch import Tensor

FOLDS = 5
ENOUGH = 600  # held-out photos; two numbers need no more, and each fold costs a fit
KNEES = (3, 1, 0.3, 0.1, 0.03)  # as multiples of the scores' spread
CLEAR = 4  # what a knee must add to the held-out log-likelihood


def folds(labels: Tensor, seed: int) -> list[list[int]]:
    """Each fold takes from all classes alike: with few photos, a class left smaller than the
    others would score low for that reason alone. A class's only photo is in no fold.
    """
    numbers, sizes = labels.tolist(), labels.bincount().tolist()
    parts: list[list[int]] = [[] for _ in range(FOLDS)]
    dealt = [0] * len(sizes)
    for row in random.Random(seed).sample(range(len(numbers)), len(numbers)):
        if sizes[label := numbers[row]] > 1:
            parts[dealt[label] % FOLDS].append(row)
            dealt[label] += 1
    before = accumulate(map(len, parts), initial=0)
    return [fold for fold, held in zip(parts, before, strict=False) if fold and held < ENOUGH]


def logits(scores: Tensor, temperature: float, knee: float | None) -> Tensor:
    """Past the knee, a lead over the photo's median score counts by its logarithm."""
    if knee:
        scores = knee * ((scores - scores.median(1, keepdim=True).values) / knee).asinh()
    return scores / temperature


def fit_scale(scores: Tensor, labels: Tensor) -> tuple[float, float | None]:
    """The temperature and the knee of least cross-entropy. An SVM's leads have long tails."""
    scores = scores.double()
    plain, heat = _best_temperature(scores, labels)
    knees = [share * _spread(scores) for share in KNEES]
    bent = min((*_best_temperature(logits(scores, 1, knee), labels), knee) for knee in knees)
    return bent[1:] if (plain - bent[0]) * len(labels) > CLEAR else (heat, None)


def _best_temperature(scores: Tensor, labels: Tensor) -> tuple[float, float]:
    """The loss, and the temperature that gives it."""
    from scipy.optimize import minimize_scalar  # predicting doesn't need it

    # As in Platt's method, doubt keeps it above zero when every score is right.
    doubt, spread = 1 / (len(labels) + 2), _spread(scores)

    def loss(exponent: float) -> float:
        scaled = scores / (spread * math.exp(exponent))
        return float(torch.nn.functional.cross_entropy(scaled, labels, label_smoothing=doubt))

    best = minimize_scalar(loss, bounds=(-4, 4), method="bounded")
    return float(best.fun), spread * math.exp(best.x)


def _spread(scores: Tensor) -> float:
    return float(scores.std(1).mean()) or 1.0
