"""The photos under review, as the library had them at one moment."""

import copy
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from eventrec.library.clocks import Floats, clocks_of
from eventrec.library.grouping import group_occasions
from eventrec.library.locating import Listed
from eventrec.library.survey import file_key, under

UNDATED = "undated"
Rows = NDArray[np.intp]


class Scope:
    """The folders and files that were named. The library may hold others."""

    def __init__(self, roots: Sequence[str]):
        self._trees = tuple(under(root)[1] for root in roots)
        self._folders = frozenset(under(root)[0] for root in roots)
        self._files = frozenset(file_key(Path(root)) for root in roots)

    def with_folders(self, folders: Iterable[bytes]) -> Self:
        wider = copy.copy(self)
        wider._folders = self._folders.union(folders)
        return wider

    def has(self, folder: bytes, name: bytes) -> bool:
        return (
            folder.startswith(self._trees)
            or folder in self._folders
            or (folder, name) in self._files
        )


class Collection:
    """It never changes, so threads share it freely. A photo's row is its place in `files`."""

    def __init__(self, files: Iterable[Listed], version: int):
        self.files, self.version = list(files), version
        self.photos = [file.photo for file in self.files]
        self.ids = np.array(self.photos, np.intp)

    def __len__(self) -> int:
        return len(self.files)

    @cached_property
    def rows(self) -> dict[int, int]:
        return {photo: row for row, photo in enumerate(self.photos)}

    @cached_property
    def local_times(self) -> Floats:
        """In seconds, and NaN for a photo with no time."""
        return clocks_of([file.capture for file in self.files]).local

    @cached_property
    def times(self) -> NDArray[np.datetime64]:
        return self.local_times.astype("datetime64[s]")

    @cached_property
    def newest_first(self) -> Rows:
        """Undated photos come last, in the order in which they were scanned."""
        return np.argsort(-self.local_times, kind="stable")

    @cached_property
    def months(self) -> NDArray[np.str_]:
        months, places = np.unique(self.times.astype("datetime64[M]"), return_inverse=True)
        return np.array([UNDATED if np.isnat(m) else str(m) for m in months], str)[places]

    def month_sizes(self) -> Counter[str]:
        return Counter(self.months[self.newest_first].tolist())

    @cached_property
    def occasions(self) -> list[list[int]]:
        return group_occasions([f.path for f in self.files], [f.capture for f in self.files])

    @cached_property
    def occasion_of(self) -> dict[int, int]:
        """Each photo's place in `occasions`."""
        return {self.photos[row]: n for n, group in enumerate(self.occasions) for row in group}
