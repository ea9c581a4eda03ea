"""Photos' vectors in memory, in half precision: a million of SigLIP's take 1.5 GB."""

from collections.abc import Sequence

import torch
from torch import Tensor

PAGE_VALUES = 2**22


class VectorIndex:
    """It only grows, so other threads may read it while one adds."""

    def __init__(self) -> None:
        self.photos: list[int] = []  # of each row
        self._pages: list[Tensor] = []  # of one size, so that growing copies nothing

    def __len__(self) -> int:
        return len(self.photos)

    def add(self, photos: Sequence[int], vectors: Tensor) -> None:
        size, done = max(1, PAGE_VALUES // vectors.shape[1]), 0
        while done < len(photos):
            page, start = divmod(len(self), size)
            if page == len(self._pages):
                self._pages.append(torch.zeros(size, vectors.shape[1], dtype=torch.float16))
            count = min(size - start, len(photos) - done)
            self._pages[page][start : start + count] = vectors[done : done + count]
            self.photos += photos[done : done + count]
            done += count

    def shortlist(self, query: Tensor, count: int) -> Tensor:
        """The rows with the largest products with this vector, to the three digits of a half."""
        size = len(self)  # first, since the pages are ahead of it
        rough = torch.cat([page @ query.half() for page in self._pages])[:size].float()
        return rough.topk(min(count, size)).indices

    def take(self, rows: Tensor) -> Tensor:
        """(len(rows), D), in float32."""
        size, width = self._pages[0].shape
        taken = torch.empty(len(rows), width)
        for page in (rows // size).unique().tolist():
            here = rows // size == page
            taken[here] = self._pages[page][rows[here] % size].float()
        return taken

    def nearest(self, query: Tensor, count: int) -> list[tuple[int, float]]:
        """The photos whose vectors have the largest products with this one, and the products."""
        if not len(self):
            return []
        rows = self.shortlist(query, 2 * count)
        products, order = (self.take(rows) @ query).sort(descending=True, stable=True)
        photos = (self.photos[row] for row in rows[order[:count]].tolist())
        return list(zip(photos, products[:count].tolist(), strict=True))
