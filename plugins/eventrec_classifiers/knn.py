"""Nearest neighbours."""

from collections.abc import Sequence
from typing import Self

import faiss
import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.plugin import Count, Positive, Rows, State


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
        queries, k = F.normalize(vectors, dim=1).numpy(), min(self.k, len(known))
        cosines, nearest = faiss.knn(queries, known.numpy(), k, faiss.METRIC_INNER_PRODUCT)
        votes = (torch.from_numpy(cosines) / self.temperature).softmax(1)
        shares = torch.zeros(len(vectors), int(labels.max()) + 1)
        return shares.scatter_add_(1, labels[torch.from_numpy(nearest)], votes)
