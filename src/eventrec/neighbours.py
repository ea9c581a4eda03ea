"""Nearest neighbours and k-means. Importing this doesn't load torch.

Large searches go to a GPU if there is one. The others use torch and NumPy.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from eventrec import gpu_neighbours

if TYPE_CHECKING:
    from torch import Tensor

BLOCK_VALUES = 2**21  # products held at once, so that they stay in the processor's cache
BLOCK_ROWS = 4096  # that a query is compared with at once
FEW = 32  # results, up to which a pass for each is quicker than torch's topk
PROBED_CELLS = 16
ROWS_PER_CELL = 256  # that the cells' centres are fitted on


def nearest(queries: Tensor, known: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """For each query (Q, D), its largest products with the rows of `known` (N, D), and those rows.

    Both are (Q, count), largest first, or (Q, N) if N is smaller.
    """
    import torch

    count = min(count, len(known))
    if found := gpu_neighbours.search(queries, known, count, "product"):
        return found
    if len(known) > BLOCK_ROWS:
        parts = [nearest(queries, part, count) for part in known.split(BLOCK_ROWS)]
        products, kept = _largest(torch.cat([products for products, _ in parts], 1), count)
        rows = torch.cat([rows + n * BLOCK_ROWS for n, (_, rows) in enumerate(parts)], 1)
        return products, rows.gather(1, kept)
    products = queries.new_empty(len(queries), count)
    rows = torch.empty(len(queries), count, dtype=torch.long)
    size = BLOCK_VALUES // max(1, len(known))
    for start in range(0, len(queries), size):
        block = slice(start, start + size)
        values = queries[block].numpy() @ known.numpy().T  # faster than torch on AMD's CPUs
        # Filled in place, since many small result tensors would fragment the heap.
        products[block], rows[block] = _largest(torch.from_numpy(values), count)
    return products, rows


def _largest(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """As `values.topk(count)`, but it may overwrite `values`."""
    import numpy as np
    import torch

    if count > FEW:
        return values.topk(count)
    left, rows = values.numpy(), np.arange(len(values))
    found = np.empty((len(values), count), left.dtype)
    places = np.empty((len(values), count), np.int64)
    for rank in range(count):
        place = places[:, rank] = left.argmax(1)  # NumPy's is vectorised, and torch's is not
        found[:, rank] = left[rows, place]
        left[rows, place] = -math.inf
    return torch.from_numpy(found), torch.from_numpy(places)


class CellIndex:
    """As `nearest` for rows of unit length, when they are too many to compare every pair.

    It is an inverted file: k-means divides the rows into cells, and a query is compared only with
    the rows of the cells nearest to it.
    """

    def __init__(self, known: Tensor):
        from torch.nn import functional as F

        cells = math.isqrt(len(known))
        sample = known[:: max(1, cells // ROWS_PER_CELL)]
        self.known, self.centres = known, F.normalize(kmeans(sample, cells, steps=10, seed=0))
        self.members = _by_cell(nearest(known, self.centres, 1)[1], cells)

    def nearest(self, queries: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """Where the cells hold fewer than `count` rows, the other products are minus infinity."""
        import torch

        products = queries.new_full((len(queries), count), -math.inf)
        rows = torch.zeros(len(queries), count, dtype=torch.long)
        visitors = _by_cell(nearest(queries, self.centres, PROBED_CELLS)[1], len(self.centres))
        for members, asking in zip(self.members, visitors, strict=True):
            found, places = nearest(queries[asking], self.known[members], count)
            products[asking], kept = _largest(torch.cat([products[asking], found], 1), count)
            rows[asking] = torch.cat([rows[asking], members[places]], 1).gather(1, kept)
        return products, rows


def _by_cell(chosen: Tensor, cells: int) -> tuple[Tensor, ...]:
    """From each row's cells (N, P), each cell's rows."""
    flat = chosen.flatten()
    rows = flat.argsort(stable=True).floor_divide_(chosen.shape[1])
    return tuple(rows.split(flat.bincount(minlength=cells).tolist()))


def kmeans(rows: Tensor, count: int, steps: int, seed: int) -> Tensor:
    """(count, D): centres of the rows (N, D) by Lloyd's algorithm, or N of them if N is smaller."""
    import torch

    generator = torch.Generator().manual_seed(seed)
    centres = rows[torch.randperm(len(rows), generator=generator)[:count]]
    for _ in range(steps):
        chosen = _nearest_centres(rows, centres)
        sizes = chosen.bincount(minlength=len(centres))[:, None]
        means = torch.zeros_like(centres).index_add_(0, chosen, rows) / sizes
        # A centre that no row chose starts again from a random row.
        spare = rows[torch.randint(len(rows), (len(centres),), generator=generator)]
        centres = torch.where(sizes > 0, means, spare)
    return centres


def _nearest_centres(rows: Tensor, centres: Tensor) -> Tensor:
    """(N,), by Euclidean distance. The least |x - c|^2 is at the greatest x.c - |c|^2 / 2."""
    import torch

    if found := gpu_neighbours.search(rows, centres, 1, "distance"):
        return found[1][:, 0]
    # In NumPy, whose argmax is vectorised.
    axes, offsets = centres.numpy().T, 0.5 * centres.square().sum(1).numpy()
    chosen = []
    for block in rows.split(1024):
        products = block.numpy() @ axes
        products -= offsets
        chosen.append(torch.from_numpy(products.argmax(1)))
    return torch.cat(chosen)
