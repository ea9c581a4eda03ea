"""A review's link to the library: its photos and answers, kept up to date, and changes to them."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from eventrec.errors import EventrecError
from eventrec.library.answers import Answers, Statement
from eventrec.library.history import AnswerReader, record, set_undone
from eventrec.library.locating import listing
from eventrec.library.store import Library, Mode, opened
from eventrec.review.collection import Collection, Scope
from eventrec.review.job import Job
from eventrec.review.scanning import BackgroundScan
from eventrec.terminal import log

POLL_SECONDS = 0.5


class Said(NamedTuple):
    """The answers at one moment. They never change, so threads share them freely."""

    answers: Answers
    revision: str


class Desk:
    def __init__(self, job: Job, first_events: Sequence[str]):
        self.job, self._first_events = job, first_events
        self.changed = threading.Event()  # set after this process changes the answers
        self.closing = threading.Event()
        self._reader, self._reading = AnswerReader(), threading.Lock()
        self._said = Said(Answers(), "")
        self._scope = Scope(job.roots)
        with self.library() as library:
            self._seen = self._files_stamp(library), frozenset[bytes]()
            self.collection = Collection(listing(library, self._scope.has), 0)
        self.scan = BackgroundScan(job)
        self.scanning = True  # until the collection has all that the scan found

    def library(self, mode: Mode = "read") -> AbstractContextManager[Library]:
        return opened(self.job.library, mode, quiet=True)

    def said(self) -> Said:
        """What the library holds now, whichever tab or command put it there."""
        with self.library() as library:
            return self._read(library)

    def events(self, answers: Answers) -> list[str]:
        """Those named for this review come first."""
        first = [
            event for event in map(answers.event, self._first_events) if event in answers.events
        ]
        return list(dict.fromkeys([*first, *answers.events]))

    def say(self, source: str, make: Callable[[Answers], Sequence[Statement]]) -> int | None:
        """Store what `make` gives for the latest answers. It is on disk when this returns."""
        with self.library("write") as library, library.transaction():
            action = record(library, f"review: {source}", make(self._read(library).answers))
        self.changed.set()
        return action

    def undo(self, action: int, undone: bool) -> None:
        with self.library("write") as library:
            set_undone(library, action, undone)
        self.changed.set()

    def follow_the_files(self) -> None:
        """Until the desk closes. Its connection also spares each request a checkpoint."""
        while not self.closing.is_set():
            try:
                with self.library() as library:
                    self._follow(library)
            except EventrecError as error:
                log.warning("%s", error)
                self.closing.wait(10)

    def _follow(self, library: Library) -> None:
        seen_version, pause = None, POLL_SECONDS
        while not self.closing.wait(pause):
            started, running = time.monotonic(), self.scan.progress.running
            version = library.db.execute("PRAGMA data_version").fetchone(), self.scan.folders
            if version != seen_version:
                now, seen_version = (self._files_stamp(library), version[1]), version
                if now != self._seen:
                    self._seen, scope = now, self._scope.with_folders(version[1])
                    self._replace(
                        Collection(listing(library, scope.has), self.collection.version + 1)
                    )
            self.scanning = running
            pause = max(POLL_SECONDS, 8 * (time.monotonic() - started))

    def _replace(self, collection: Collection) -> None:
        if collection.files != self.collection.files:
            self.collection = collection

    def _read(self, library: Library) -> Said:
        with self._reading:
            answers = self._reader.read(library)
            if self._reader.revision != self._said.revision:
                self._said = Said(answers.copy(), self._reader.revision)
            return self._said

    @staticmethod
    def _files_stamp(library: Library) -> object:
        return library.db.execute(
            "SELECT max(rowid), count(*), total(missing) FROM files"
        ).fetchone()
