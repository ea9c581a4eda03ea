"""From raw scores to probabilities: a softmax, at a temperature fitted out of fold."""

import math
import random
from itertools import accumulate

import torch
from torch import Tensor

FOLDS = 5
ENOUGH = 600  # held-out photos; one number needs no more, and each fold costs a fit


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


def temperature(scores: Tensor, labels: Tensor) -> float:
    """The temperature of least cross-entropy."""
    from scipy.optimize import minimize_scalar  # predicting doesn't need it

    scores = scores.double()
    spread = float(scores.std(1).mean()) or 1.0
    # As in Platt's method, doubt keeps it above zero when every score is right.
    doubt = 1 / (len(labels) + 2)

    def loss(exponent: float) -> float:
        logits = scores / (spread * math.exp(exponent))
        return float(torch.nn.functional.cross_entropy(logits, labels, label_smoothing=doubt))

    return spread * math.exp(minimize_scalar(loss, bounds=(-4, 4), method="bounded").x)
