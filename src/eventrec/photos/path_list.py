"""A list of paths that is kept on disk, so that an archive's size doesn't show in memory."""

import os
import tempfile
import weakref
from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any


class PathList(Sequence[Path]):
    """For one thread."""

    def __init__(self, paths: Iterable[Path]):
        self._file = tempfile.SpooledTemporaryFile(2**20)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._ends = array("Q", [0])
        for path in paths:
            self._ends.append(self._ends[-1] + self._file.write(os.fsencode(path)))

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, index: Any) -> Any:
        if isinstance(place := range(len(self))[index], range):
            return [self[number] for number in place]
        start = self._file.seek(self._ends[place])
        return Path(os.fsdecode(self._file.read(self._ends[place + 1] - start)))
