"""One running review: its desk, its learner, and the threads that keep both going."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from eventrec.errors import EventrecError
from eventrec.review.desk import Desk
from eventrec.review.outlook import Outlook

if TYPE_CHECKING:
    from eventrec.review.finding import Finder
    from eventrec.review.learner import Learner

PATIENCE = 60  # seconds that a request waits for a fit


class NotReady(EventrecError):
    """The page should ask again shortly."""


class Conflict(EventrecError):
    """Something has changed, or is changing, that the request depends on."""


class NotFound(EventrecError):
    pass


class Session:
    def __init__(self, desk: Desk):
        self.desk = desk
        self.learner: Learner | None = None
        self.failure: BaseException | None = None  # that ended the learner, and so the review
        self._outlook: Outlook | None = None
        self._threads: list[threading.Thread] = []

    def start(self, on_failure: Callable[[], object]) -> None:
        def learn() -> None:
            # Importing torch holds the interpreter, which a large first screen needs for a moment.
            self.desk.closing.wait(min(len(self.desk.collection) / 80_000, 2))
            try:
                from eventrec.review.learner import Learner  # and with it torch

                self.learner = Learner(self.desk)
                self.learner.run()
            except Exception as error:
                self.failure = error
                on_failure()

        for target in (self.desk.follow_the_files, learn):
            self._threads.append(threading.Thread(target=target, daemon=True))
            self._threads[-1].start()

    def close(self) -> None:
        self.desk.closing.set()
        self.desk.changed.set()
        self.desk.scan.stop()
        for thread in self._threads:
            thread.join(10)  # longer only for a download, which need not finish

    def outlook(self) -> Outlook:
        collection, said = self.desk.collection, self.desk.said()
        analysis, last = self.learner.analysis if self.learner else None, self._outlook
        if (
            last
            and last.collection is collection
            and last.said is said
            and last.analysis is analysis
        ):
            return last
        self._outlook = fresh = Outlook(collection, said, self.desk.events(said.answers), analysis)
        return fresh

    def is_fitting(self) -> bool:
        """Whether the model has yet to see some of the answers or photos."""
        learner = self.learner
        return not learner or learner.revision != self.desk.said().revision or learner.is_behind()

    def ready_learner(self) -> Learner:
        if not (self.learner and self.learner.revision):
            raise NotReady("The model is still loading.")
        return self.learner

    def finder(self) -> Finder:
        learner = self.ready_learner()
        from eventrec.review.finding import Finder  # only now that torch has been imported

        return Finder(learner)

    def settled_outlook(self) -> Outlook:
        """Once the model has seen every answer."""
        deadline = time.monotonic() + PATIENCE
        while self.is_fitting():
            if time.monotonic() > deadline or self.desk.closing.wait(0.05):
                raise Conflict("The model is still being fitted; try again in a moment.")
        return self.outlook()
