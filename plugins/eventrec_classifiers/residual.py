"""Logistic regression on top of given logits, and the search for its two settings."""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.plugin import products, summed_products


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
        w = torch.zeros(given.shape[1], x.shape[1])

        def loss() -> Tensor:
            logs = (given + products(x, w)).log_softmax(1)
            value = w.double().square().sum() / (2 * settings.C)
            value -= logs[rows, self.labels].double().sum()
            errors = logs.exp_().index_put_((rows, self.labels), torch.tensor(-1.0), True)
            w.grad = (w / settings.C + summed_products(errors, x)).contiguous() / len(x)
            return value / len(x)

        torch.optim.LBFGS(
            [w], max_iter=300, history_size=8, tolerance_change=1e-7, line_search_fn="strong_wolfe"
        ).step(loss)
        weight = w[:, :-1].clone()
        return weight, _BIAS * w[:, -1] - weight @ mean

    def search(self, weight: float | None, C: float | None, seed: int) -> Settings:
        """Those not given: from the usual ones, step while the held-out loss clearly falls."""
        folds = self._folds(seed)
        start = NO_PRIOR if not self._names_help() else USUAL if folds.max() >= 0 else ONE_EACH
        best = Settings(start.weight if weight is None else weight, C or start.C)
        if (weight is not None and C) or int((folds >= 0).sum()) < FEWEST:
            return best
        losses = cache(lambda settings: self._held_out(settings, folds))
        while True:
            steps = [best._replace(C=c) for c in _beside(best.C, PENALTIES) if not C]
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

    def _folds(self, seed: int) -> Tensor:
        """Each row's fold: -1 for a class's only photo, and -2 for a row that isn't used."""
        order = torch.randperm(len(self.x), generator=torch.Generator().manual_seed(seed))
        folds, sizes = torch.full_like(order, -2), self.labels.bincount()
        for label, size in enumerate(sizes.tolist()):
            rows = order[self.labels[order] == label][: max(FOLDS, size * MOST // len(order))]
            folds[rows] = torch.arange(len(rows)) % FOLDS if size > 1 else -1
        return folds

    def _held_out(self, settings: Settings, folds: Tensor) -> Tensor:
        """Each held-out photo's loss, at the best temperature, as the core will fit one."""
        logits = settings.weight * self.named
        for fold in folds[folds >= 0].unique():
            held, kept = folds == fold, (folds != fold) & (folds > -2)
            part = Problem(self.x[kept], self.named[kept], self.labels[kept])
            weight, bias = part.solve(settings)
            logits[held] += self.x[held] @ weight.T + bias
        logits, labels = logits[folds >= 0], self.labels[folds >= 0]
        doubt = 1 / (len(labels) + 2)
        losses = (
            F.cross_entropy(
                logits * 2 ** (step / 8), labels, reduction="none", label_smoothing=doubt
            )
            for step in range(-12, 25)
        )
        return min(losses, key=lambda each: float(each.mean()))


def _beside(value: float, values: tuple[float, ...]) -> list[float]:
    return [v for v in values if v < value][-1:] + [v for v in values if v > value][:1]


def _clearly_positive(values: Tensor, errors: float) -> bool:
    """Whether the mean is above zero by so many standard errors."""
    return float(values.mean()) > errors * float(values.std()) / math.sqrt(len(values))
