from typing import Self

import torch
from torch import Tensor

from eventrec.plugin import Count, State


class Bilinear:
    """The matrix square root of the descriptors' mean outer product.

    dimensions: kept by PCA. The vector has D (D + 1) / 2 values.
    """

    sample_size = 50_000
    normalizer = "l2"

    def __init__(self, dimensions: Count = 128):
        self.dimensions = dimensions
        self.state: State = {}

    def fit(self, descriptors: Tensor, seed: int) -> Self:
        centred = descriptors - (mean := descriptors.mean(0))
        axes = torch.linalg.eigh(centred.T @ centred).eigenvectors
        self.state = {"mean": mean, "axes": axes[:, -self.dimensions :]}
        return self

    def accumulate(self, descriptors: Tensor) -> Tensor:
        x = ((descriptors - self.state["mean"]) @ self.state["axes"]).double()
        return x.mT @ x

    def finish(self, sums: Tensor, count: int) -> Tensor:
        values, vectors = torch.linalg.eigh(sums / count)
        root = (vectors * values.clamp(min=0).sqrt()[:, None]) @ vectors.mT
        rows, columns = torch.triu_indices(*root.shape[1:])
        upper: Tensor = root[:, rows, columns]
        return upper.float()
