"""VLAD: the vector of locally aggregated descriptors (Jegou et al.)."""

from typing import Self

import torch
from torch import Tensor

from eventrec.plugin import Count, State, kmeans
from eventrec_encoders.steps import CHUNK, fit_pca, normalise, project


class Vlad:
    """Each centre's sum of residuals, with power, intra and L2 normalisation.

    dimensions: kept by the whitened PCA.
    centres: of k-means, or the number of training descriptors if that is smaller.
    sample_size: descriptors to fit the PCA and the centres on.
    """

    normalizer = "tdd"

    def __init__(self, dimensions: Count = 64, centres: Count = 256, sample_size: Count = 128_000):
        self.dimensions, self.centres, self.sample_size = dimensions, centres, sample_size
        self.state: State = {}

    def fit(self, descriptors: Tensor, seed: int) -> Self:
        pca = fit_pca(descriptors, self.dimensions)
        x = torch.cat([project(chunk, pca) for chunk in descriptors.split(CHUNK)]).cpu()
        centres = kmeans(x, self.centres, steps=25, seed=seed)
        self.state = pca | {"centres": centres.to(descriptors.device)}
        return self

    def accumulate(self, descriptors: Tensor) -> Tensor:
        """(B, K, D): the sums of residuals to the nearest centre."""
        x, centres = project(descriptors, self.state), self.state["centres"]
        # The least |x - c|^2 is at the greatest x.c - |c|^2 / 2.
        nearest = (x @ centres.T - 0.5 * centres.square().sum(1)).argmax(-1)
        sums = x.new_zeros(len(x), *centres.shape)
        photo = torch.arange(len(x), device=x.device)[:, None]
        # Unlike index_add_, this adds in a fixed order on CUDA.
        return sums.index_put_((photo, nearest), x - centres[nearest], accumulate=True)

    def finish(self, sums: Tensor, count: int) -> Tensor:
        return normalise(sums)
