"""Keeps a model fitted to the answers, and every photo scored, in a thread of its own."""

import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import torch

from eventrec.errors import EventrecError, UsageError
from eventrec.fitting.answers import Answered
from eventrec.fitting.archive import ARCHIVE_PHOTOS
from eventrec.library.answers import Answers
from eventrec.library.index import VectorIndex
from eventrec.library.learn import (
    Lesson,
    evaluate_lesson,
    events_to_learn,
    fit_lesson,
    prepare_lesson,
)
from eventrec.library.scoring import score_blocks
from eventrec.library.search import keep_text_encoders, load_text_encoders
from eventrec.library.vectors import BLOCK, MAX_WIDTH, Block, Vectors, vectors_of
from eventrec.model.model import Model
from eventrec.photos.find import LeftOut
from eventrec.review.desk import POLL_SECONDS, Desk, Said
from eventrec.review.outlook import Analysis, Quality
from eventrec.terminal import log
from eventrec.words.lists import Described

QUIET_SECONDS = 2  # without an answer, before the slower figures are worked out
COMPUTED_TOGETHER = 64  # vectors that the library doesn't keep, between looks at the answers
# A given model's surest photos of each event stand in for those that it was trained on.
ANCHORS, SURE = 30, 0.5


class Learner:
    def __init__(self, desk: Desk):
        self._desk = desk
        self.pipeline, self._given = desk.job.open(desk.job.running)
        keep_text_encoders(self.pipeline)
        names: Described = {event: [] for event in self._given.events} if self._given else {}
        desk.say("the model's events", lambda answers: answers.naming(names))
        self.index = VectorIndex()
        self.widths: Sequence[int] = ()
        self.analysis: Analysis | None = None
        self.lesson: Lesson | None = None  # without the anchors
        self.quality: dict[str, Quality] = {}
        self.error: str | None = None
        self.revision = ""  # of the answers that the last fit saw
        self._indexed: set[int] = set()  # with those that can't be read
        self._caught_up_with: object = None  # the collection, once its scan had ended
        self._fitted_on = 0  # rows of the index
        self._versions = count(1)
        self._given_scores = torch.empty(0, 0)

    def run(self) -> None:
        """Until the desk closes."""
        desk, measured, last_fit = self._desk, True, 0.0
        warming = threading.Thread(target=self._warm_up, daemon=True)
        with desk.library() as library, vectors_of(library, self.pipeline, LeftOut()) as vectors:
            vectors.computes = not vectors.lasting  # otherwise that is the scan's work
            while not desk.closing.is_set():
                desk.changed.clear()
                scanning, collection = desk.scanning, desk.collection
                said, grew = desk.said(), self._index_new_photos(vectors)
                if said.revision != self.revision or self._has_outgrown_the_fit():
                    self._refit(vectors, said)
                    measured, last_fit = False, time.monotonic()
                elif grew:
                    self._score_new_photos()
                if not (scanning or (grew and vectors.computes)):
                    self._caught_up_with = collection
                if not measured and time.monotonic() - last_fit > QUIET_SECONDS:
                    self._measure()
                    measured = True
                if warming.ident is None:
                    warming.start()
                if not (grew and vectors.computes):
                    desk.changed.wait(POLL_SECONDS)
        if warming.ident:
            warming.join()

    def is_behind(self) -> bool:
        """Whether some photos have yet to be scored, or the fit has yet to see them."""
        if self._desk.scanning:  # new photos come all the time, and that is shown as the scan
            return self.analysis is None and not self.error
        return self._caught_up_with is not self._desk.collection or self._has_outgrown_the_fit()

    def _warm_up(self) -> None:
        try:
            load_text_encoders(self.pipeline)
        except EventrecError as error:  # it comes again when a sentence is typed
            log.debug("The text model isn't loaded: %s", error)

    def _index_new_photos(self, vectors: Vectors) -> bool:
        before = len(self.index)
        new = [photo for photo in self._desk.collection.photos if photo not in self._indexed]
        if vectors.computes:
            new = new[:COMPUTED_TOGETHER]
            self._indexed.update(new)
        for photos, matrix in vectors.compute(new) if vectors.computes else vectors.stored(new):
            if matrix.shape[1] > MAX_WIDTH:
                raise UsageError(
                    f"A review holds every vector in memory, and these have {matrix.shape[1]:,} "
                    f"values; use a recipe with at most {MAX_WIDTH:,}."
                )
            self.widths = vectors.widths
            self.index.add(photos, matrix)
            self._indexed.update(photos)
        return len(self.index) > before

    def _has_outgrown_the_fit(self) -> bool:
        """Whether the archive is much larger now, or is complete."""
        now, then = len(self.index), self._fitted_on
        complete = not self._desk.scanning and then < ARCHIVE_PHOTOS
        return now > then and (now >= 2 * then or complete)

    def _refit(self, vectors: Vectors, said: Said) -> None:
        self.error = None
        try:
            if said.answers.events and len(self.index):
                model = self._fit(vectors, said.answers)
                self._publish(model, self._scores(model, 0), next(self._versions))
            else:
                self.analysis = self.lesson = None
        except EventrecError as error:
            self.error = str(error)
        self._fitted_on, self.revision = len(self.index), said.revision

    def _fit(self, vectors: Vectors, answers: Answers) -> Model:
        events = events_to_learn(answers, None)
        lesson = self.lesson = prepare_lesson(vectors, answers, events, self.index.photos, seed=0)
        if given := self._given:
            unchanged = {*map(answers.event, given.events)} == {*events}
            if unchanged and not lesson.photos:
                return given
            lesson = self._with_anchors(lesson, given, answers)
        return fit_lesson(self.pipeline, lesson, seed=0)

    def _with_anchors(self, lesson: Lesson, given: Model, answers: Answers) -> Lesson:
        new = self._scores(given, len(self._given_scores))
        self._given_scores = (
            torch.cat([self._given_scores, new]) if len(self._given_scores) else new
        )
        unanswered = torch.tensor([photo not in answers.photos for photo in self.index.photos])
        events, answered = [*lesson.events], lesson.answered
        parts = [(answered.vectors, answered.yes, answered.no)]
        for name, scores in zip(given.events, self._given_scores.T, strict=True):
            if answers.event(name) in events:
                best, rows = (scores * unanswered).topk(min(ANCHORS, len(scores)))
                rows = rows[best >= SURE]
                yes = torch.zeros(len(rows), len(events), dtype=torch.bool)
                yes[:, events.index(answers.event(name))] = True
                parts.append((self.index.take(rows), yes, ~yes))
        return replace(lesson, answered=Answered(*map(torch.cat, zip(*parts, strict=True))))

    def _scores(self, model: Model, start: int) -> torch.Tensor:
        """(rows from `start` on, the model's events)."""
        parts = (part for block in self.index.blocks(start) for part in block.split(BLOCK))
        return score_blocks(model, (Block([], part.float()) for part in parts), Answers()).scores

    def _score_new_photos(self) -> None:
        if old := self.analysis:
            new = self._scores(old.model, len(old.scores))
            self._publish(old.model, torch.cat([torch.from_numpy(old.scores), new]), old.version)

    def _publish(self, model: Model, scores: torch.Tensor, version: int) -> None:
        photos = np.array(self.index.photos, np.intp)
        cut = model.least_score()
        self.analysis = Analysis(model, model.events, photos, scores.numpy(), cut, version)

    def _measure(self) -> None:
        lesson, evaluation = self.lesson, None
        if lesson and not self.error:
            evaluation = evaluate_lesson(self.pipeline, lesson, 0, [Path()] * len(lesson.photos))
        if not (lesson and evaluation):
            self.quality = {}
            return
        labels = np.array([row.label or "" for row in evaluation.predictions])
        yes, no = lesson.answered.yes.numpy(), lesson.answered.no.numpy()
        quality = {}
        for event, shows, lacks in zip(lesson.events, yes.T, no.T, strict=True):
            right, wrong = (int((labels[rows] == event).sum()) for rows in (shows, lacks))
            if shows.any():
                precision = right / (right + wrong) if right + wrong else None
                quality[event] = Quality(
                    precision, right / int(shows.sum()), int((shows | lacks).sum())
                )
        self.quality = quality
