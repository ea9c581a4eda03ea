"""Training vectors in a temporary file, read back in blocks."""

import copy
from collections.abc import Iterator, Sequence
from typing import BinaryIO, Self

import numpy as np
import torch
from torch import Tensor

BLOCK_BYTES = 2**27


class FileRows:
    """The `Rows` that classifiers get. Read without mapping, so only a block or two is resident."""

    def __init__(self, file: BinaryIO):
        self.widths: Sequence[int] = ()
        self._file, self._width = file, 0
        self._numbers: list[int] = []  # places in the file
        self._whole = self
        self._gram: Tensor | None = None

    def append(self, vector: Tensor) -> None:
        """Add a row (D,). All rows are added before any is read."""
        self._file.write(vector.contiguous().numpy().data)
        self._width = len(vector)
        self._numbers.append(len(self))

    def take(self, indices: Sequence[int]) -> Self:
        """Some of the rows, sharing the file and the Gram matrix."""
        part = copy.copy(self)
        part._numbers = [self._numbers[index] for index in indices]
        return part

    def __len__(self) -> int:
        return len(self._numbers)

    def blocks(self) -> Iterator[Tensor]:
        return (self._read(span) for span in self._spans())

    def matrix(self) -> Tensor:
        return self._read(slice(None))

    def gram(self) -> Tensor:
        if self._whole is not self:
            numbers = torch.tensor(self._numbers)
            return self._whole.gram()[numbers[:, None], numbers]
        if self._gram is None:
            gram, spans = torch.empty(len(self), len(self), dtype=torch.float64), self._spans()
            for position, rows in enumerate(spans):
                left = self._read(rows)
                gram[rows, rows] = left @ left.T
                for columns in spans[:position]:
                    gram[rows, columns] = product = left @ self._read(columns).T
                    gram[columns, rows] = product.T
            self._gram = gram
        return self._gram

    def combine(self, coefficients: Tensor) -> Tensor:
        total = torch.zeros(len(coefficients), self._width)
        for span in self._spans():
            total.addmm_(coefficients[:, span].float(), self._read(span))
        return total

    def _spans(self) -> list[slice]:
        step = max(1, BLOCK_BYTES // (4 * self._width))
        return [slice(start, start + step) for start in range(0, len(self), step)]

    def _read(self, span: slice) -> Tensor:
        numbers = self._numbers[span]
        block = np.empty((len(numbers), self._width), np.float32)
        for row, number in zip(block, numbers, strict=True):
            self._file.seek(number * row.nbytes)
            self._file.readinto(row)  # type: ignore[attr-defined]
        return torch.from_numpy(block)
