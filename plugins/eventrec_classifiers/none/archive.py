"""What tells each event's photos from an archive: ridge regression, with leave-one-out scores."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.plugin import Rows
from eventrec_classifiers.span import compact

# The ridge penalty, for rows with a variance of 1 in all.
LEAST_PENALTY, PENALTY_PER_ROW, CRUDE_PENALTY_PER_ROW = 2.0, 0.002, 0.1
# In deviations. It keeps scores in range where the other photos are few, or all alike.
MOST_SEPARATION = 15
_TINY = 1e-6


@dataclass(frozen=True)
class Contrast:
    """For each event, a linear score in standard deviations of the photos that don't show it."""

    weight: Tensor  # (K, D)
    bias: Tensor  # (K,)
    held_out: Tensor  # (N, K): each row's scores, from a fit without that row
    separation: Tensor  # (K,): the usual held-out score of the event's labelled photos


class Ridge:
    """The rows are factorised once, so that a fit to new targets costs two products.

    `members` (N, K) is 1 where a row is labelled as an event.
    """

    def __init__(self, rows: Rows, members: Tensor):
        x, self._expand = compact(rows)
        self._members, self._others = members, members.sum(1) == 0
        self._mean = x.mean(0)
        self._length = (x - self._mean).square().sum(1).mean().sqrt().clamp(min=_TINY)
        x = (x - self._mean) / self._length
        variances, axes = torch.linalg.eigh((x.T @ x).double())
        self._variances, self._axes = variances.float().clamp(min=0), axes.float()
        self._x = x @ self._axes

    def contrast(self, targets: Tensor, likely: Tensor) -> Contrast:
        """Fit `targets` (N, K). `likely` (N, K) is the probability that a row shows an event."""
        penalty = max(LEAST_PENALTY, PENALTY_PER_ROW * len(targets))
        return self._standardised(*self._solve(targets, penalty), likely)

    def crude_contrast(self) -> Contrast:
        """Little more than a difference of means, for a first guess.

        Unlike `contrast`, it holds however many of the unlabelled photos show an event: those
        that score more than half-way to its labelled photos are left out of the scale.
        """
        weight, held_out = self._solve(self._members, CRUDE_PENALTY_PER_ROW * len(self._x))
        low, middle = held_out[self._others].quantile(torch.tensor([0.25, 0.4]), dim=0)
        half_way = torch.maximum((low + self._own(held_out)) / 2, middle)
        return self._standardised(weight, held_out, (held_out > half_way).float())

    def _solve(self, targets: Tensor, penalty: float) -> tuple[Tensor, Tensor]:
        """The weights along the rows' principal axes, and the leave-one-out scores."""
        shrinkage = 1 / (self._variances + penalty)
        centred = targets - targets.mean(0)
        weight = shrinkage[:, None] * (self._x.T @ centred)
        leverage = (self._x.square() @ shrinkage)[:, None]
        return weight, (self._x @ weight - leverage * centred) / (1 - leverage).clamp(min=_TINY)

    def _standardised(self, weight: Tensor, held_out: Tensor, likely: Tensor) -> Contrast:
        shares = F.normalize(self._others[:, None] * (1 - likely), p=1, dim=0)
        centre = (shares * held_out).sum(0)
        distance = self._own(held_out) - centre
        deviation = (shares * (held_out - centre).square()).sum(0).sqrt()
        deviation = deviation.maximum(distance.abs() / MOST_SEPARATION).clamp(min=_TINY**2)
        weight = (self._axes @ weight / deviation / self._length).T
        bias = -centre / deviation - weight @ self._mean
        return Contrast(
            self._expand(weight), bias, (held_out - centre) / deviation, distance / deviation
        )

    def _own(self, scores: Tensor) -> Tensor:
        """(K,): the mean score of each event's labelled photos."""
        return (scores * self._members).sum(0) / self._members.sum(0).clamp(min=1)
