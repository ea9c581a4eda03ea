"""Large float32 matrix products, as 1 x 1 convolutions.

Torch gives those to oneDNN, which on AMD's CPUs is twice as fast as the MKL behind `@`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor


def products(a: Tensor, b: Tensor) -> Tensor:
    """(N, C), (K, C) -> a @ b.T, (N, K)."""
    import torch

    if not a.is_cpu:
        return a @ b.T
    return torch.conv2d(_as_map(a), b[..., None, None])[0, :, 0].T


def summed_products(a: Tensor, b: Tensor) -> Tensor:
    """(N, K), (N, C) -> a.T @ b, (K, C)."""
    from torch.nn.grad import conv2d_weight

    if not a.is_cpu:
        return a.T @ b
    sums: Tensor = conv2d_weight(_as_map(b), (a.shape[1], b.shape[1], 1, 1), _as_map(a))
    return sums[..., 0, 0]


def _as_map(rows: Tensor) -> Tensor:
    """(1, C, 1, N), with the channels last in memory."""
    return rows.contiguous()[None, None].permute(0, 3, 1, 2)
