"""Photos' vectors in memory, in half precision: a million of SigLIP's take 1.5 GB."""

from collections.abc import Iterator, Sequence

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
                self._pages.append(torch.empty(size, vectors.shape[1], dtype=torch.float16))
            count = min(size - start, len(photos) - done)
            self._pages[page][start : start + count] = vectors[done : done + count]
            self.photos += photos[done : done + count]
            done += count

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[Tensor]:
        """The rows in order, in half precision."""
        stop = len(self) if stop is None else stop
        while start < stop:
            page, offset = divmod(start, len(self._pages[0]))
            block = self._pages[page][offset : offset + stop - start]
            yield block
            start += len(block)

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
        # Half precision gives three digits, which is enough to make a shortlist.
        rough = torch.cat([block @ query.half() for block in self.blocks()]).float()
        rows = rough.topk(min(2 * count, len(rough))).indices
        products, order = (self.take(rows) @ query).sort(descending=True, stable=True)
        photos = (self.photos[row] for row in rows[order[:count]].tolist())
        return list(zip(photos, products[:count].tolist(), strict=True))
