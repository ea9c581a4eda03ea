"""Makes a linear problem smaller when it has fewer rows (N) than columns (D).

With an L2 penalty, the best weights are a combination of the rows. So the problem can be solved in
a basis of the rows' span, which has at most N dimensions.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from eventrec.plugin import Rows

MAX_GRAM_ROWS = 25_000  # 5 GB in float64


def compact(rows: Rows) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """The rows in that basis, and a function that maps weights in that basis back to (K, D)."""
    if len(rows) >= min(sum(rows.widths), MAX_GRAM_ROWS):
        return rows.matrix(), lambda weight: weight
    values, vectors = torch.linalg.eigh(rows.gram())
    kept = values >= 1e-6 * values[-1].clamp(min=1e-6)
    kept[-1] = True
    roots, vectors = values[kept].clamp(min=1e-12).sqrt(), vectors[:, kept]
    return (vectors * roots).float(), lambda weight: rows.combine((weight / roots) @ vectors.T)
