"""Reading parts of a file whose offsets and lengths can't be trusted."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, Literal

BLOCK = 2**18
ByteOrder = Literal["big", "little"]


class Unparsable(Exception):
    """The container is damaged, or holds no image that its parser knows."""


@dataclass(slots=True)
class _Source:
    """Not a memory map, which kills the process if another program shortens the file."""

    file: BinaryIO
    allowance: int  # bytes left to read; offsets that loop or overlap use it up

    def read(self, offset: int, size: int) -> bytes:
        self.allowance -= size
        if self.allowance < 0:
            raise Unparsable
        self.file.seek(offset)
        data = self.file.read(size)
        if len(data) < size:
            raise Unparsable
        return data


@dataclass(slots=True)
class Span:
    """A range of a file, consumed from the front. Going past its end raises `Unparsable`."""

    source: _Source
    start: int
    end: int

    @classmethod
    def whole(cls, file: BinaryIO) -> Span:
        size = file.seek(0, os.SEEK_END)
        return cls(_Source(file, 4 * size + 2**16), 0, size)

    def __len__(self) -> int:
        return self.end - self.start

    def at(self, offset: int, size: int | None = None) -> Span:
        """A part of what is left, by default up to the end. It consumes nothing."""
        start = self.start + offset
        end = self.end if size is None else start + size
        if not self.start <= start <= end <= self.end:
            raise Unparsable
        return Span(self.source, start, end)

    def skip(self, size: int) -> None:
        if not 0 <= size <= self.end - self.start:
            raise Unparsable
        self.start += size

    def take(self, size: int) -> Span:
        self.skip(size)
        return Span(self.source, self.start - size, self.start)

    def read(self, size: int) -> bytes:
        self.skip(size)
        return self.source.read(self.start - size, size)

    def peek(self, most: int) -> bytes:
        return self.source.read(self.start, min(most, len(self)))

    def number(self, size: int, order: ByteOrder = "big") -> int:
        return int.from_bytes(self.read(size), order)

    def blocks(self) -> Iterator[bytes]:
        for offset in range(self.start, self.end, BLOCK):
            yield self.source.read(offset, min(BLOCK, self.end - offset))

    def labelled(self, label: bytes) -> Iterator[bytes]:
        """The blocks after a label and their length, so that neighbours can't run together."""
        yield label + len(self).to_bytes(8)
        yield from self.blocks()
