"""An L2 penalty keeps the best weights in the span of the rows: wide rows are solved there."""

from collections.abc import Callable

import torch
from torch import Tensor

from eventrec.plugin import Rows

MAX_GRAM_ROWS = 25_000  # 5 GB in float64


def compact(rows: Rows) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """The rows in at most N columns, and what takes weights for those back to (K, D)."""
    if len(rows) >= min(sum(rows.widths), MAX_GRAM_ROWS):
        return rows.matrix(), lambda weight: weight
    values, vectors = torch.linalg.eigh(rows.gram())
    kept = values >= 1e-6 * values[-1].clamp(min=1e-6)
    kept[-1] = True
    roots, vectors = values[kept].clamp(min=1e-12).sqrt(), vectors[:, kept]
    return (vectors * roots).float(), lambda weight: rows.combine((weight / roots) @ vectors.T)
