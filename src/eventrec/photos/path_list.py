"""A list of paths that is kept on disk, so that an archive's size doesn't show in memory."""

import os
import tempfile
import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from eventrec.files import StrPath

_READ_TOGETHER = 1024


class PathList(Sequence[Path]):
    """The paths' bytes are in a temporary file, and their offsets in memory. Not thread-safe."""

    def __init__(self, paths: Iterable[StrPath]):
        self._file = tempfile.SpooledTemporaryFile(2**20)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._ends = array("Q", [0])
        for path in paths:
            size = self._file.write(os.fsencode(path))
            self._ends.append(self._ends[-1] + size)

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __iter__(self) -> Iterator[Path]:
        return map(Path, self.strings())

    def strings(self) -> Iterator[str]:
        for first in range(0, len(self), _READ_TOGETHER):
            ends = self._ends[first : first + _READ_TOGETHER + 1]
            self._file.seek(ends[0])
            data = self._file.read(ends[-1] - ends[0])
            for start, end in pairwise(ends):
                yield os.fsdecode(data[start - ends[0] : end - ends[0]])

    def __getitem__(self, index: Any) -> Any:
        places = range(len(self))
        if isinstance(index, slice):
            return [self[place] for place in places[index]]
        place = places[index]  # resolves a negative index, or raises IndexError
        start, end = self._ends[place], self._ends[place + 1]
        self._file.seek(start)
        return Path(os.fsdecode(self._file.read(end - start)))
