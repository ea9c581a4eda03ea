"""Comparing the files on disk with what the library has of them, without opening any."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from eventrec.errors import reason
from eventrec.files import StrPath, file_stamp
from eventrec.library.store import Library
from eventrec.photos.find import LeftOut
from eventrec.photos.metadata.read import companions, names_in

# The files in a folder or below it. Its three values come from `under`.
UNDER = "(folder = ? OR (folder >= ? AND folder < ?))"


class Found(NamedTuple):
    parent: str  # as the user gave it
    name: str
    folder: bytes  # the parent's real path
    stamp: str
    companions: list[str]
    companions_stamp: str
    image: int  # 0 if the file or a companion is new or has changed

    @property
    def location(self) -> str:
        """The path as text, which is far quicker to make."""
        return os.path.join(self.parent, self.name)

    @property
    def path(self) -> Path:
        return Path(self.location)

    @property
    def size(self) -> int:
        return int(self.stamp.partition(" ")[0])

    @property
    def key(self) -> tuple[bytes, bytes]:
        return self.folder, os.fsencode(self.name)


class _Folder(NamedTuple):
    real: bytes
    names: frozenset[str]
    known: dict[str, tuple[str, str, int]]  # the two stamps and the image of each present file


class Survey:
    """One pass over some files. Each folder is listed when the pass reaches it."""

    def __init__(self, library: Library, left_out: LeftOut):
        self._library, self._left_out = library, left_out
        self._folder = lru_cache(maxsize=256)(self._read_folder)
        self._listed: set[bytes] = set()
        self._gone: list[tuple[bytes, bytes]] = []

    def files(self, paths: Iterable[StrPath]) -> Iterator[Found]:
        for path in paths:
            try:
                yield self._look_at(path)
            except OSError as error:
                self._left_out.skip(Path(path), reason(error))

    def mark_missing(self, roots: Iterable[StrPath]) -> int:
        """After the pass, flag the files that have left these folders. Nothing is deleted."""
        db = self._library.db
        for root in filter(os.path.isdir, roots):
            query = f"SELECT DISTINCT folder FROM files WHERE {UNDER}"
            for (folder,) in db.execute(query, under(root)).fetchall():
                if folder not in self._listed:
                    self._read_folder(os.fsdecode(folder), folder)
        if not self._gone:
            return 0
        with self._library.transaction():
            change = "UPDATE files SET missing = 1 WHERE folder = ? AND name = ? AND NOT missing"
            return db.executemany(change, self._gone).rowcount

    def _look_at(self, path: StrPath) -> Found:
        parent, name = os.path.split(path)
        folder = self._folder(parent)
        stamp, beside = file_stamp(path), companions(name, folder.names)
        stamps = []
        for companion in beside:
            with suppress(OSError):
                stamps.append(file_stamp(os.path.join(parent, companion)))
        now, known = (stamp, ",".join(stamps)), folder.known.get(name)
        image = known[2] if known and known[:2] == now else 0
        return Found(parent, name, folder.real, stamp, beside, now[1], image)

    def _read_folder(self, folder: str, real: bytes | None = None) -> _Folder:
        real = real or real_folder(folder)
        names = names_in(folder)
        query = "SELECT name, stamp, companions, image FROM files WHERE folder = ? AND NOT missing"
        known = {os.fsdecode(row[0]): row[1:] for row in self._library.db.execute(query, [real])}
        self._listed.add(real)
        self._gone += [(real, os.fsencode(name)) for name in known.keys() - names]
        return _Folder(real, names, known)


def real_folder(folder: StrPath) -> bytes:
    return os.fsencode(os.path.realpath(folder))


def file_key(path: Path) -> tuple[bytes, bytes]:
    return real_folder(path.parent), os.fsencode(path.name)


def under(folder: StrPath) -> tuple[bytes, bytes, bytes]:
    real = real_folder(folder)
    start = os.path.join(real, b"")
    return real, start, start[:-1] + bytes([start[-1] + 1])
