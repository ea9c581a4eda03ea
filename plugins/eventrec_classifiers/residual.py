"""Logistic regression on top of given logits, and the search for its two settings."""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.plugin import (
    fit_temperature,
    products,
    smoothed_losses,
    stratified_folds,
    summed_products,
)
from eventrec_classifiers.lbfgs import minimise


class Settings(NamedTuple):
    weight: float  # of the given logits
    C: float


USUAL, NO_PRIOR = Settings(0.6, 4), Settings(0, 32)
ONE_EACH = Settings(0.85, 8)  # nothing is held out for a temperature, so this is at its own scale
WEIGHTS, PENALTIES = (0, 0.15, 0.3, 0.6, 0.9), (0.5, 1.5, 4, 12, 32, 100, 300)
FOLDS, FEWEST, MOST = 4, 40, 4000  # the search needs FEWEST photos to hold out, and uses MOST
_BIAS = 0.3  # the constant feature whose weight is the bias


@dataclass
class Problem:
    x: Tensor  # (N, D), of about unit length
    named: Tensor  # (N, K): the logits from the names
    labels: Tensor

    def solve(self, settings: Settings) -> tuple[Tensor, Tensor]:
        """The weights (K, D) and the bias (K,)."""
        x, mean = F.pad(self.x - self.x.mean(0), (0, 1), value=_BIAS), self.x.mean(0)
        given = settings.weight * self.named
        rows = torch.arange(len(x))

        def loss(w: Tensor) -> tuple[float, Tensor]:
            logs = (given + products(x, w)).log_softmax(1)
            value = w.double().square().sum() / (2 * settings.C)
            value -= logs[rows, self.labels].double().sum()
            errors = logs.exp_().index_put_((rows, self.labels), torch.tensor(-1.0), True)
            gradient = (w / settings.C + summed_products(errors, x)).contiguous()
            return float(value) / len(x), gradient / len(x)

        w = minimise(loss, torch.zeros(given.shape[1], x.shape[1]))
        weight = w[:, :-1].clone()
        return weight, _BIAS * w[:, -1] - weight @ mean

    def search(self, weight: float | None, C: float | None, seed: int) -> Settings:
        """Those not given: from the usual ones, step while the held-out loss clearly falls."""
        if not self._names_help():
            start = NO_PRIOR
        elif self.labels.bincount().max() > 1:
            start = USUAL
        else:
            start = ONE_EACH
        best = Settings(start.weight if weight is None else weight, C or start.C)
        if self.named.shape[1] == 1:  # with one class, every setting has a loss of 0
            return best
        sample = self._sample(seed)
        folds = stratified_folds(sample.labels, FOLDS, seed)
        if (weight is not None and C) or sum(map(len, folds)) < FEWEST:
            return best
        losses = cache(lambda settings: sample._held_out_losses(settings, folds))
        while True:
            steps = []
            if C is None:
                steps += [best._replace(C=c) for c in _beside(best.C, PENALTIES)]
            if weight is None:
                steps += [best._replace(weight=w) for w in _beside(best.weight, WEIGHTS)]
            gains = {step: losses(best) - losses(step) for step in steps}
            clear = [step for step, gain in gains.items() if _clearly_positive(gain, 2)]
            if not clear:
                return best
            best = max(clear, key=lambda step: float(gains[step].mean()))

    def _names_help(self) -> bool:
        """Whether photos match their own class's name better than other classes' photos do.

        A few classes can't show it clearly, so less is asked of them.
        """
        centred = self.named - self.named.mean(0)
        own = (centred - centred.mean(1, keepdim=True)).gather(1, self.labels[:, None])[:, 0]
        by_class = torch.zeros(centred.shape[1]).index_add(0, self.labels, own)
        by_class /= self.labels.bincount()
        return len(by_class) < 2 or _clearly_positive(by_class, min(2.5, (len(by_class) - 2) / 4))

    def _take(self, rows: Tensor | list[int]) -> Problem:
        return Problem(self.x[rows], self.named[rows], self.labels[rows])

    def _sample(self, seed: int) -> Problem:
        """About MOST rows, with the classes in proportion."""
        order = torch.randperm(len(self.x), generator=torch.Generator().manual_seed(seed))
        kept = [
            order[self.labels[order] == label][: max(FOLDS, size * MOST // len(order))]
            for label, size in enumerate(self.labels.bincount().tolist())
        ]
        return self._take(torch.cat(kept).sort().values)

    def _held_out_losses(self, settings: Settings, folds: list[list[int]]) -> Tensor:
        """Each held-out photo's loss, at the best temperature, as the core will fit one."""
        logits = settings.weight * self.named
        for fold in folds:
            kept = sorted(set(range(len(self.x))) - set(fold))
            weight, bias = self._take(kept).solve(settings)
            logits[fold] += self.x[fold] @ weight.T + bias
        held_out = [row for fold in folds for row in fold]
        logits, labels = logits[held_out], self.labels[held_out]
        return smoothed_losses(logits / fit_temperature(logits, labels), labels)


def _beside(value: float, values: tuple[float, ...]) -> list[float]:
    return [v for v in values if v < value][-1:] + [v for v in values if v > value][:1]


def _clearly_positive(values: Tensor, errors: float) -> bool:
    """Whether the mean is above zero by so many standard errors."""
    return float(values.mean()) > errors * float(values.std()) / math.sqrt(len(values))
