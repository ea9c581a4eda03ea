"""Steps that the encoders share: whitened PCA before, and normalisation after."""

import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.plugin import State

CHUNK = 4096  # descriptors at a time, so that intermediate results stay small


def fit_pca(descriptors: Tensor, dimensions: int) -> State:
    """Whitened PCA of (N, C) to at most `dimensions`."""
    mean = descriptors.mean(0)
    scatter = mean.new_zeros(len(mean), len(mean), dtype=torch.float64)
    for chunk in descriptors.split(CHUNK):
        centred = chunk - mean
        scatter += centred.T @ centred
    variances, axes = torch.linalg.eigh(scatter / max(1, len(descriptors) - 1))
    variances, axes = variances.flip(0)[:dimensions], axes.flip(1)[:, :dimensions]
    # Whitening a direction with no variance would blow rounding errors up into features.
    varies = variances > max(1e-6 * float(variances[0]), 1e-12)
    scales = torch.where(varies, variances.rsqrt(), 0)
    return {"pca_mean": mean, "pca_axes": (axes * scales).float()}


def project(descriptors: Tensor, state: State) -> Tensor:
    """(..., C) -> (..., dimensions)."""
    return (descriptors - state["pca_mean"]) @ state["pca_axes"]


def signed_power(values: Tensor, power: float) -> Tensor:
    return values.abs().pow(power).copysign(values)


def normalise(blocks: Tensor) -> Tensor:
    """(B, K, D) -> (B, K * D): signed square root, L2 in each block, then L2 over all."""
    return F.normalize(F.normalize(signed_power(blocks, 0.5), dim=2).flatten(1), dim=1)
