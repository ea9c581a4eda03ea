"""Nearest neighbours."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.plugin import Count, Positive, Rows, State, nearest


class Knn:
    """A class's score is its share of the votes. The model keeps every training vector.

    k: the neighbours that vote.
    temperature: a vote weighs exp(cosine / temperature).
    """

    def __init__(self, k: Count = 20, temperature: Positive = 0.07):
        self.k, self.temperature = k, temperature
        self.state: State = {}

    def fit(self, rows: Rows, labels: Tensor, classes: Sequence[str], seed: int) -> Self:
        vectors = rows.matrix()
        self.state = {"vectors": F.normalize(vectors, dim=1, out=vectors), "labels": labels.clone()}
        return self

    def scores(self, vectors: Tensor) -> Tensor:
        known, labels = self.state["vectors"], self.state["labels"]
        cosines, rows = nearest(F.normalize(vectors, dim=1), known, self.k)
        votes = (cosines / self.temperature).softmax(1)
        shares = torch.zeros(len(vectors), int(labels.max()) + 1)
        return shares.scatter_add_(1, labels[rows], votes)
