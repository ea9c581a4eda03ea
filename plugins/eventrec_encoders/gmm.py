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
        """(K, 2D + 1), such that `moments(x) @ coefficients.T` is log p(x, k)."""
        priors, means, variances = (part.double() for part in self)
        spread = (means**2 / variances + (2 * math.pi * variances).log()).sum(1)
        constant = priors.log() - 0.5 * spread
        return torch.cat([means / variances, -0.5 / variances, constant[:, None]], 1).float()


def moments(x: Tensor) -> Tensor:
    """(..., D) -> (..., 2D + 1): x, x squared and 1."""
    return torch.cat([x, x * x, torch.ones_like(x[..., :1])], -1)


def posteriors(log_joint: Tensor) -> Tensor:
    """(N, K), in place. The threshold also keeps out denormal numbers, which are slow."""
    return torch.threshold_(torch.softmax(log_joint, 1, out=log_joint), MIN_POSTERIOR, 0)


def fit_mixture(x: Tensor, gaussians: int, steps: int, seed: int) -> Mixture:
    """Fit to whitened (N, D), starting from narrow Gaussians on random points."""
    chosen = torch.randperm(len(x), generator=torch.Generator().manual_seed(seed))[:gaussians]
    means = x[chosen]
    # Narrow, equal variances make the first step one of k-means.
    mixture = Mixture(x.new_full((len(means),), 1 / len(means)), means, torch.full_like(means, 0.1))
    chunks = moments(x).split(CHUNK)
    previous = -math.inf
    parts = [expect(mixture, chunk)[0] for chunk in chunks]
    total = torch.stack(parts).sum(0)
    # Incremental EM (Neal and Hinton): the mixture moves after each chunk, and so settles sooner.
    for _ in range(steps - 1):
        likelihood = 0.0
        for number, chunk in enumerate(chunks):
            sums, chunk_likelihood = expect(maximise(total), chunk)
            total = total + (sums - parts[number])
            parts[number] = sums
            likelihood += chunk_likelihood / len(x)
        if abs(likelihood - previous) < TOLERANCE:
            break
        previous = likelihood
    return maximise(total)


def expect(mixture: Mixture, rows: Tensor) -> tuple[Tensor, float]:
    """The E step on rows of `moments`: posterior-weighted sums (K, 2D + 1), and log-likelihood."""
    log_joint = products(rows, mixture.coefficients())
    peaks = log_joint.amax(1)  # before `posteriors` overwrites it
    q = posteriors(log_joint)
    likelihood = (peaks - q.amax(1).log()).sum()  # p(x) = p(x, k) / p(k | x)
    return summed_products(q, rows).double(), float(likelihood)


def maximise(sums: Tensor) -> Mixture:
    """The M step: the mixture that best fits the sums from `expect`."""
    mass = sums[:, -1:].clamp(min=MIN_POSTERIOR)
    means, squares = (sums[:, :-1] / mass).chunk(2, dim=1)
    variances = (squares - means**2).clamp(min=MIN_VARIANCE)
    return Mixture((mass[:, 0] / mass.sum()).float(), means.float(), variances.float())
