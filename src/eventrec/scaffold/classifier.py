"""The nearest class mean."""

from collections.abc import Sequence
from typing import Self

from torch import Tensor
from torch.nn import functional as F

from eventrec.plugin import Rows, State


class Example:
    """cosine: compare directions only, instead of distances."""

    def __init__(self, cosine: bool = True):
        self.cosine = cosine
        self.state: State = {}  # all that `fit` learns; the core saves and restores it

    def fit(self, rows: Rows, labels: Tensor, classes: Sequence[str], seed: int) -> Self:
        """The rows (N, D) may be on disk: use `blocks`, `gram` or `combine` before `matrix`."""
        shares = F.one_hot(labels, len(classes)).T / labels.bincount()[:, None]
        means = rows.combine(shares)
        self.state = {"means": F.normalize(means) if self.cosine else means}
        return self

    def scores(self, vectors: Tensor) -> Tensor:
        """(B, D) -> (B, K). The core turns these into probabilities."""
        means = self.state["means"]
        return vectors @ means.T - means.square().sum(1) / 2
