"""The Fisher vector (equation 4)."""

from typing import Self

import torch
from torch import Tensor

from eventrec.plugin import Count, State, products, summed_products
from eventrec_encoders.gmm import Mixture, fit_mixture, moments, posteriors
from eventrec_encoders.steps import CHUNK, fit_pca, normalise, project


class Fisher:
    """[u1, v1, ..., uK, vK], with power, intra and L2 normalisation.

    dimensions: kept by the whitened PCA.
    gaussians: K, or the number of training descriptors if that is smaller.
    sample_size: descriptors to fit the PCA and the mixture on.
    steps: the most steps of EM.
    """

    normalizer = "tdd"

    def __init__(
        self,
        dimensions: Count = 64,
        gaussians: Count = 256,
        sample_size: Count = 128_000,
        steps: Count = 50,
    ):
        self.dimensions, self.gaussians = dimensions, gaussians
        self.sample_size, self.steps = sample_size, steps
        self.state: State = {}

    def fit(self, descriptors: Tensor, seed: int) -> Self:
        pca = fit_pca(descriptors, self.dimensions)
        x = torch.cat([project(chunk, pca) for chunk in descriptors.split(CHUNK)])
        self.state = pca | fit_mixture(x, self.gaussians, self.steps, seed)._asdict()
        return self

    def accumulate(self, descriptors: Tensor) -> Tensor:
        """(B, K, 2D + 1): the posterior-weighted sums of x, x squared and 1."""
        x = moments(project(descriptors, self.state))
        q = posteriors(products(x.flatten(0, 1), self._mixture().coefficients()))
        q = q.unflatten(0, x.shape[:2])  # (B, N, K)
        return torch.stack([summed_products(q[photo], x[photo]) for photo in range(len(x))])

    def finish(self, sums: Tensor, count: int) -> Tensor:
        return normalise(self.gradients(sums, count))

    def gradients(self, sums: Tensor, count: int) -> Tensor:
        """(B, K, 2D): each Gaussian's u and v, before any normalisation."""
        priors, means, variances = self._mixture()
        mass = sums[..., -1:]  # the zeroth-order statistics
        first, second = sums[..., :-1].chunk(2, dim=-1)
        centred = first - mass * means
        u = centred * (variances * priors[:, None]).rsqrt()
        v = ((second - means * (first + centred)) / variances - mass) / (2 * priors[:, None]).sqrt()
        return torch.cat([u, v], dim=-1) / count

    def _mixture(self) -> Mixture:
        return Mixture(self.state["priors"], self.state["means"], self.state["variances"])
