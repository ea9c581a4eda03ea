"""Opening the library's file."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

import platformdirs

from eventrec.databases import WAIT_SECONDS, choose_journal
from eventrec.errors import EventrecError, UsageError, reason
from eventrec.files import StrPath
from eventrec.library.schema import APPLICATION_ID, MIGRATIONS
from eventrec.terminal import log

# A rehearsal writes to a temporary copy.
Mode = Literal["read", "write", "rehearse"]


def library_path(chosen: StrPath | None = None) -> Path:
    chosen = chosen or os.environ.get("EVENTREC_LIBRARY")
    if chosen:
        return Path(chosen).expanduser()
    return platformdirs.user_data_path("eventrec", appauthor=False) / "library.sqlite"


class Library:
    """One thread's connection. Any number of threads and processes may each have one."""

    def __init__(self, path: Path, mode: Mode):
        self.path, self.writable = path, mode != "read"
        if path.is_dir():
            raise EventrecError(f"{path} is a folder; the library is a file, so give its name.")
        if mode == "read" and not path.exists():
            raise EventrecError(f"There is no library at {path}; run `eventrec scan PHOTOS` first.")
        if mode == "write" and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)  # it tells where and when people's photos were taken
        self.db = _connect(path if path.exists() else "")
        try:
            self._prepare(mode)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.db.close()

    def refuse_as_output(self, path: Path) -> None:
        if path.exists() and path.samefile(self.path):
            raise UsageError(f"{path} is the library itself; write to another file.")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All of the block's changes reach the disk, or none. An inner block joins the outer."""
        if self.db.in_transaction:
            yield self.db
            return
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield self.db

    def _prepare(self, mode: Mode) -> None:
        current = self._format() == len(MIGRATIONS)
        if mode == "rehearse" or (mode == "read" and not current):
            with closing(self.db) as original:
                self.db = _connect("")
                original.backup(self.db)
        if mode == "write":
            self.db.execute("PRAGMA page_size = 16384")  # for a new file: vectors then pack well
            choose_journal(self.db, self.path)
        if not current:
            self._migrate()
        self.db.execute(f"PRAGMA query_only = {mode == 'read'}")

    def _format(self) -> int:
        """0 for an empty file."""
        application, found, tables = self.db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != APPLICATION_ID:
            raise EventrecError(f"{self.path} is another program's database; name another file.")
        if found > len(MIGRATIONS):
            raise EventrecError(f"{self.path} has the newer format {found}; upgrade eventrec.")
        return int(found)

    def _migrate(self) -> None:
        with self.transaction() as db:
            for step in MIGRATIONS[self._format() :]:  # another process may just have done it
                for statement in step.split(";"):
                    db.execute(statement)
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _connect(file: Path | str) -> sqlite3.Connection:
    """An empty name gives a temporary database."""
    name = file.absolute() if isinstance(file, Path) else file
    db = sqlite3.connect(name, timeout=WAIT_SECONDS, isolation_level=None)
    db.executescript("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
    return db


@contextmanager
def opened(chosen: StrPath | None, mode: Mode, *, quiet: bool = False) -> Iterator[Library]:
    """The library in that file, else in EVENTREC_LIBRARY, else in the user's data folder."""
    path = library_path(chosen)
    try:
        with closing(Library(path, mode)) as library:
            if mode == "write" and not quiet:
                log.info("The library is %s.", path)
            yield library
    except sqlite3.DatabaseError as error:
        raise EventrecError(
            f"The library {path} can't be used ({reason(error)}); check the file, and that its "
            "disk has room."
        ) from error
