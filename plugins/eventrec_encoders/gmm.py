"""A Gaussian mixture with diagonal covariances, fitted by EM as two matrix products a step."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from eventrec.plugin import products, summed_products
from eventrec_encoders.steps import CHUNK

MIN_POSTERIOR = 1e-6  # as in VLFeat
MIN_VARIANCE = 1e-3  # the data is whitened
TOLERANCE = 5e-3  # of the mean log-likelihood between steps


class Mixture(NamedTuple):
    priors: Tensor  # (K,)
    means: Tensor  # (K, D)
    variances: Tensor  # (K, D)

    def coefficients(self) -> Tensor:
        """(K, 2D + 1), which take `moments` to each Gaussian's log joint density."""
        priors, means, variances = (part.double() for part in self)
        spread = (means**2 / variances + (2 * math.pi * variances).log()).sum(1)
        constant = priors.log() - 0.5 * spread
        return torch.cat([means / variances, -0.5 / variances, constant[:, None]], 1).float()


def moments(x: Tensor) -> Tensor:
    """(..., D) -> (..., 2D + 1): x, x squared and 1."""
    return torch.cat([x, x * x, torch.ones_like(x[..., :1])], -1)


def posteriors(log_joint: Tensor) -> Tensor:
    """(N, K). The threshold also keeps out denormal numbers, which are many times slower."""
    return torch.threshold_(log_joint.softmax(1), MIN_POSTERIOR, 0)


def fit_mixture(x: Tensor, gaussians: int, steps: int, seed: int) -> Mixture:
    """Fit to whitened (N, D), starting from narrow Gaussians on random points."""
    chosen = torch.randperm(len(x), generator=torch.Generator().manual_seed(seed))[:gaussians]
    means = x[chosen]
    # Narrow, equal variances make the first step one of k-means.
    mixture = Mixture(x.new_full((len(means),), 1 / len(means)), means, torch.full_like(means, 0.1))
    chunks, previous = moments(x).split(CHUNK), -math.inf
    for _ in range(steps):
        mixture, likelihood = em_step(mixture, chunks)
        if abs(likelihood - previous) < TOLERANCE:
            break
        previous = likelihood
    return mixture


def em_step(mixture: Mixture, chunks: tuple[Tensor, ...]) -> tuple[Mixture, float]:
    """The next mixture, and this one's mean log-likelihood, from chunks of `moments`."""
    coefficients = mixture.coefficients()
    sums = coefficients.new_zeros(coefficients.shape, dtype=torch.float64)
    likelihood = sums.new_zeros(())
    for chunk in chunks:
        q = posteriors(log_joint := products(chunk, coefficients))
        sums += summed_products(q, chunk)
        likelihood += (log_joint.amax(1) - q.amax(1).log()).sum()  # p(x) = p(x, k) / p(k | x)
    mass = sums[:, -1:].clamp(min=MIN_POSTERIOR)
    means, squares = (sums[:, :-1] / mass).chunk(2, dim=1)
    variances = (squares - means**2).clamp(min=MIN_VARIANCE)
    updated = Mixture((mass[:, 0] / mass.sum()).float(), means.float(), variances.float())
    return updated, float(likelihood) / sum(map(len, chunks))
