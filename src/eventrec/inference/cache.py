"""The disk cache: one SQLite file of layer maps, and an index from file to content."""

import logging
import os
import shutil
import sqlite3
import tempfile
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eventrec.databases import WAIT_SECONDS, choose_journal
from eventrec.errors import reason
from eventrec.files import atomic, cache_folder, file_stamp, sha256
from eventrec.terminal import log

DEFAULT_LIMIT = 20 * 10**9
SCRATCH_LIMIT = 10**9
FILES_LIMIT = 8 * 10**9
CONVERTED = "converted"
MARKED_TOGETHER = 4096  # reads, before their times of use are written
PAGES_OF_AN_ENTRY = 2**16  # bytes by which one may grow the tables and indexes
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

# Blobs have their own table, so that marking an entry as used doesn't write it again.
_SCHEMA = """
PRAGMA synchronous = NORMAL;
PRAGMA foreign_keys = ON;
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT, digest TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, key BLOB UNIQUE, used INTEGER);
CREATE TABLE IF NOT EXISTS blobs (
    id INTEGER PRIMARY KEY REFERENCES entries ON DELETE CASCADE, crc INTEGER, data BLOB
);
CREATE INDEX IF NOT EXISTS by_use ON entries (used);
"""


@dataclass(frozen=True)
class CacheInfo:
    folder: Path
    entries: int
    size: int
    limit: int
    finetuned_size: int
    converted_size: int


class Cache:
    """One job's use of the cache. Threads may share it, and processes may share its folder.

    A cache that can't be read or written only costs time: the job goes on without it.
    """

    def __init__(self, folder: Path | None = None, started: int | None = None, quiet: bool = False):
        self.folder = folder or cache_folder()
        self.adding = True  # until the cache is full or closed
        self._quiet = quiet
        self.tuned_folder = self.folder / "finetuned"  # never evicted: each took hours
        self._file = self.folder / "maps.sqlite"
        self._started = started or time.time_ns()
        self._lock = threading.RLock()
        self._limit = DEFAULT_LIMIT
        self._used: list[bytes] = []  # keys that were read, and are not yet marked so
        self._digests: dict[tuple[bytes, str], str] = {}  # by stamp, and not yet written
        self._db: sqlite3.Connection | None = None
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            limit_file = self.folder / "limit"
            if limit_file.exists():
                with suppress(ValueError):
                    self._limit = int(limit_file.read_text())
            self._db = sqlite3.connect(self._file, timeout=WAIT_SECONDS, check_same_thread=False)
            self._db.execute("PRAGMA auto_vacuum = FULL")
            choose_journal(self._db, self._file)
            self._db.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)

    @property
    def writable(self) -> bool:
        """Whether other files can be put in the folder, whatever the state of the database."""
        return self.folder.is_dir() and os.access(self.folder, os.W_OK)

    def stop_adding(self) -> None:
        self.adding = False

    def close(self) -> None:
        with self._lock:  # after Ctrl-C, decoding threads may still be reading
            self._catch_up()
            if self._db:
                self._db.close()
            self._db, self.adding = None, False

    def known_digest(self, path: Path) -> str | None:
        """The file's SHA-256, if it was read before and is unchanged."""
        return self._recall(stamp(path))

    def digest(self, path: Path) -> str:
        stamped = stamp(path)
        digest = self._recall(stamped)
        if not digest:
            digest = sha256(path)
            self.remember(stamped, digest)
        return digest

    def remember(self, stamped: tuple[bytes, str], digest: str) -> None:
        """Record a file's SHA-256. Take `stamped` before reading the file, in case it changes."""
        with self._lock:
            self._digests[stamped] = digest
            if len(self._digests) == MARKED_TOGETHER:
                self._catch_up()

    def get(self, key: bytes) -> bytes | None:
        row = self._row("SELECT crc, data FROM entries JOIN blobs USING (id) WHERE key = ?", key)
        if row and isinstance(row[1], bytes) and zlib.crc32(row[1]) == row[0]:
            with self._lock:
                self._used.append(key)
                if len(self._used) == MARKED_TOGETHER:
                    self._catch_up()
            return row[1]
        with self._transaction() as db:
            if db and row:
                db.execute("DELETE FROM entries WHERE key = ?", (key,))
        return None

    def put(self, key: bytes, data: bytes) -> None:
        self.put_all([(key, data)])

    def put_all(self, entries: Iterable[tuple[bytes, bytes]]) -> None:
        """In one transaction, so that a killed job resumes at the start of a batch."""
        self._catch_up()
        with self._transaction() as db:
            spare = self._limit - _size(db) if db else 0
            for key, data in entries:
                if not (db and self.adding):
                    return
                spare -= 2 * len(data) + PAGES_OF_AN_ENTRY  # more than it can take
                # Evicting this job's own entries would leave a rerun with no hits at all.
                if spare < 0 and not self._make_room_for(db, len(data)):
                    self.adding = False
                    if self.folder == cache_folder() and not self._quiet:
                        log.warning("The cache is full; `eventrec cache limit SIZE` gives it room.")
                    return
                added = db.execute(
                    "INSERT OR IGNORE INTO entries (key, used) VALUES (?, ?)", (key, time.time_ns())
                )
                if added.rowcount:
                    blob = (added.lastrowid, zlib.crc32(data), data)
                    db.execute("INSERT INTO blobs VALUES (?, ?, ?)", blob)

    def get_file(self, key: bytes) -> Path | None:
        """The file that `put_file` stored, unless it is missing or damaged."""
        path = self.folder / "files" / key.hex()
        with suppress(OSError):
            expected = self.get(key)
            if expected and expected.decode() == self.digest(path):
                path.with_suffix(".used").touch()
                return path
        return None

    def put_file(self, key: bytes, data: bytes | memoryview) -> None:
        """Store data that is large, or will be memory-mapped, as a file of its own.

        The least recently used files are evicted to make room for it.
        """
        path = self.folder / "files" / key.hex()
        with self._transaction() as db, suppress(OSError):
            if not db:
                return
            db.execute("DELETE FROM entries WHERE key = ?", (key,))
            # Beside each file, an empty NAME.used has the time of its last use. Newest first:
            marks = sorted(path.parent.glob("*.used"), key=lambda mark: -mark.stat().st_mtime_ns)
            room = FILES_LIMIT - len(data)
            for mark in marks:
                file = mark.with_suffix("")
                room -= _bytes_in(file)
                if room < 0:
                    file.unlink(missing_ok=True)
                    mark.unlink(missing_ok=True)
        with suppress(OSError):
            with atomic(path) as partial:
                partial.write_bytes(data)
            path.with_suffix(".used").touch()
            self.put(key, self.digest(path).encode())

    def info(self) -> CacheInfo:
        entries = size = 0
        with self._transaction() as db:
            if db:
                entries, size = db.execute("SELECT count(*) FROM entries").fetchone()[0], _size(db)
        finetuned_size = _bytes_in(self.tuned_folder)
        converted_size = _bytes_in(self.folder / CONVERTED)
        return CacheInfo(self.folder, entries, size, self._limit, finetuned_size, converted_size)

    def set_limit(self, limit: int) -> None:
        """Keep this size cap for later jobs, and evict down to it now."""
        with atomic(self.folder / "limit") as partial:
            partial.write_text(str(limit))
        self._limit = limit
        self._catch_up()
        with self._transaction() as db:
            if db:
                self._make_room(db, 0, time.time_ns())

    def clear(self, finetuned: bool = False) -> None:
        self.close()
        shutil.rmtree(self.folder / CONVERTED, ignore_errors=True)
        if finetuned:
            shutil.rmtree(self.tuned_folder, ignore_errors=True)
        self._delete()

    def _delete(self) -> None:
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self._file}{suffix}").unlink(missing_ok=True)

    def _row(self, query: str, *values: object) -> Any:
        with self._transaction() as db:
            if db:
                return db.execute(query, values).fetchone()
        return None

    def _recall(self, stamped: tuple[bytes, str]) -> str | None:
        if digest := self._digests.get(stamped):
            return digest
        row = self._row("SELECT digest FROM files WHERE path = ? AND stamp = ?", *stamped)
        return str(row[0]) if row else None

    def _catch_up(self) -> None:
        """Write the times of use and the digests. A transaction for each would be slow."""
        with self._transaction() as db:
            marks = [(time.time_ns(), key) for key in self._used]
            files = [(*stamped, digest) for stamped, digest in self._digests.items()]
            self._used, self._digests = [], {}
            if db and marks:
                db.executemany("UPDATE entries SET used = ? WHERE key = ?", marks)
            if db and files:
                db.executemany("REPLACE INTO files VALUES (?, ?, ?)", files)

    def _make_room_for(self, db: sqlite3.Connection, size: int) -> bool:
        return size <= self._limit and self._make_room(db, size, self._started)

    def _make_room(self, db: sqlite3.Connection, needed: int, used_before: int) -> bool:
        """Evict entries last used before that time, oldest first. Returns whether there is room."""
        oldest = "SELECT id FROM entries WHERE used < ? ORDER BY used LIMIT 1"
        while _size(db) + needed > self._limit:
            deleted = db.execute(f"DELETE FROM entries WHERE id = ({oldest})", (used_before,))
            if not deleted.rowcount:
                return False
        return True

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection | None]:
        with self._lock:
            try:
                with self._db or nullcontext():
                    yield self._db
            except sqlite3.Error as error:
                self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        self._used, self._digests = [], {}
        self.close()
        level = logging.DEBUG if self._quiet else logging.WARNING
        log.log(level, "Going on without the cache in %s (%s).", self.folder, reason(error))
        primary_code = getattr(error, "sqlite_errorcode", 0) % 256
        if primary_code in _DAMAGED:
            with suppress(OSError):
                self._delete()  # so that the next job has a cache again


def stamp(path: Path) -> tuple[bytes, str]:
    """A file's name, and what changes when the file does."""
    return os.fsencode(path.absolute()), file_stamp(path)


def weights_cache() -> AbstractContextManager[Cache]:
    """For what is made from weights: checksums, engines, text embeddings. Every job uses it."""
    with suppress(OSError):
        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    return closing(Cache((cache_folder() / CONVERTED).resolve(), quiet=True))


@contextmanager
def scratch_cache() -> Iterator[Cache]:
    """A cache for one job. It is small, since the temporary folder is often in memory."""
    with tempfile.TemporaryDirectory() as folder, closing(Cache(Path(folder))) as cache:
        cache.set_limit(SCRATCH_LIMIT)
        yield cache


def _bytes_in(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def _size(db: sqlite3.Connection) -> int:
    pages, free, page_size = (
        db.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * page_size)
