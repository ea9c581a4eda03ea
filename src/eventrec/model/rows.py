"""Training vectors in a temporary file, read back in blocks."""

import copy
import io
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import BinaryIO, Self

import numpy as np
import torch
from torch import Tensor

from eventrec.plugin import products

BLOCK_BYTES = 2**27


class FileRows:
    """The `Rows` that classifiers get. Read without mapping, so only a block or two is resident."""

    def __init__(self, file: BinaryIO, widths: Sequence[int] = ()):
        self._file, self._row_bytes = file, 0
        self._numbers: list[int] = []  # each row's place in the file
        self._lay_out(widths)
        self._whole: FileRows | None = None  # what these rows were taken from
        self._gram: Tensor | None = None

    def append(self, vector: Tensor, widths: Sequence[int]) -> None:
        """Add a row (D,) of streams of these widths. All rows are added before any is read."""
        self._row_bytes = self._file.write(vector.contiguous().numpy().tobytes())
        self._lay_out(widths)
        self._numbers.append(len(self))

    def _lay_out(self, widths: Sequence[int]) -> None:
        self.widths: Sequence[int] = tuple(widths)
        # Each stream's first column in the file, and its weight.
        self._pieces = [(start, 1.0) for start in accumulate(widths[:-1], initial=0)]

    def select(self, streams: Sequence[int], weights: Sequence[float] | None = None) -> Self:
        """Some of the streams, each times a weight."""
        part = copy.copy(self)
        part.widths = tuple(self.widths[stream] for stream in streams)
        pieces = zip(streams, weights or [1.0] * len(streams), strict=True)
        part._pieces = [(self._pieces[s][0], self._pieces[s][1] * weight) for s, weight in pieces]
        part._whole = part._gram = None
        return part

    def take(self, indices: Sequence[int]) -> Self:
        """Some of the rows, sharing the file, and the Gram matrix if it has been computed."""
        part = copy.copy(self)
        part._numbers = [self._numbers[index] for index in indices]
        part._whole, part._gram = self if self._whole is None else self._whole, None
        return part

    def __len__(self) -> int:
        return len(self._numbers)

    def blocks(self, size: int | None = None) -> Iterator[Tensor]:
        """Each of at most `size` bytes."""
        return (self._read(span) for span in self._spans(size))

    def matrix(self) -> Tensor:
        return self._read(slice(None))

    def gram(self) -> Tensor:
        if self._whole is not None and self._whole._gram is not None:
            where = {number: place for place, number in enumerate(self._whole._numbers)}
            places = torch.tensor([where[number] for number in self._numbers])
            return self._whole._gram[places[:, None], places]
        if self._gram is None:
            gram, spans = torch.empty(len(self), len(self), dtype=torch.float64), self._spans()
            for position, rows in enumerate(spans):
                left = self._read(rows)
                gram[rows, rows] = products(left, left)
                for columns in spans[:position]:
                    gram[rows, columns] = product = products(left, self._read(columns))
                    gram[columns, rows] = product.T
            self._gram = gram
        return self._gram

    def combine(self, coefficients: Tensor) -> Tensor:
        total = torch.zeros(len(coefficients), sum(self.widths))
        for span in self._spans():
            total.addmm_(coefficients[:, span].float(), self._read(span))
        return total

    def _spans(self, size: int | None = None) -> list[slice]:
        step = max(1, (size or BLOCK_BYTES) // (4 * sum(self.widths)))
        return [slice(start, start + step) for start in range(0, len(self), step)]

    def _read(self, span: slice) -> Tensor:
        numbers = self._numbers[span]
        block = np.empty((len(numbers), sum(self.widths)), np.float32)
        streams = np.split(block, np.cumsum(self.widths)[:-1], axis=1)
        for stream, (start, weight) in zip(streams, self._pieces, strict=True):
            for row, number in zip(stream, numbers, strict=True):
                self._file.seek(number * self._row_bytes + 4 * start)
                self._file.readinto(row)  # type: ignore[attr-defined]
            if weight != 1:
                stream *= weight
        return torch.from_numpy(block)


class MemoryRows(FileRows):
    """Rows (N, D) that are in memory already, and so need no file."""

    def __init__(self, vectors: Tensor, widths: Sequence[int]):
        super().__init__(io.BytesIO(), widths)
        self._vectors, self._numbers = vectors.float(), list(range(len(vectors)))

    def _read(self, span: slice) -> Tensor:
        numbers = torch.from_numpy(np.array(self._numbers[span], np.int64))
        streams = [
            self._vectors[:, start : start + width].index_select(0, numbers).mul_(weight)
            for width, (start, weight) in zip(self.widths, self._pieces, strict=True)
        ]
        return streams[0] if len(streams) == 1 else torch.cat(streams, dim=1)
