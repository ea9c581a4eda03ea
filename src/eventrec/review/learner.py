"""Keeps a model fitted to the answers, in a thread of its own."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import torch

from eventrec.errors import EventrecError, UsageError
from eventrec.fitting.answers import Answered
from eventrec.fitting.archive import ARCHIVE_PHOTOS
from eventrec.library.answers import Answers
from eventrec.library.index import VectorIndex
from eventrec.library.learn import Lesson, events_to_learn, fit_lesson, prepare_lesson
from eventrec.library.search import keep_text_encoders, load_text_encoders
from eventrec.library.vectors import MAX_WIDTH, Vectors, vectors_of
from eventrec.model.model import Model
from eventrec.photos.find import LeftOut
from eventrec.review.desk import POLL_SECONDS, Desk, Said
from eventrec.review.outlook import Analysis
from eventrec.review.quality import Quality, measure
from eventrec.review.scorer import Scorer, score_rows
from eventrec.words.lists import Described

QUIET_SECONDS = 2  # without a new fit, before its quality is measured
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
        self.lesson: Lesson | None = None  # without the anchors
        self.quality: dict[str, Quality] = {}
        self.error: str | None = None
        self.revision = ""  # of the answers that the last fit saw
        self._scorer = Scorer(self.index)
        self._indexed: set[int] = set()  # with those that can't be read
        self._caught_up_with: object = None  # the collection, once its scan had ended
        self._fitted_on = 0  # rows of the index
        self._given_scores: list[torch.Tensor] = []  # of those rows, in parts

    @property
    def analysis(self) -> Analysis | None:
        return self._scorer.analysis

    def is_behind(self) -> bool:
        """Whether some photos have yet to be scored, or the fit has yet to see them."""
        if self._desk.scanning:  # new photos come all the time, and that is shown as the scan
            return self.analysis is None and not self.error
        return self._caught_up_with is not self._desk.collection or self._has_outgrown_the_fit()

    def run(self) -> None:
        """Until the desk closes."""
        desk, chores = self._desk, threading.Thread(target=self._do_chores, daemon=True)
        with desk.library() as library, vectors_of(library, self.pipeline, LeftOut()) as vectors:
            vectors.computes = not vectors.lasting  # otherwise that is the scan's work
            while not desk.closing.is_set():
                desk.changed.clear()
                scanning, collection = desk.scanning, desk.collection
                said, grew = desk.said(), self._index_new_photos(vectors)
                if said.revision != self.revision or self._has_outgrown_the_fit():
                    self._refit(vectors, said)
                elif not self._scorer.finished:
                    self._scorer.step()
                unscored = self.analysis and len(self.analysis.photos) < len(self.index)
                if not (scanning or unscored or (grew and vectors.computes)):
                    self._caught_up_with = collection
                if chores.ident is None:
                    chores.start()
                if self._scorer.finished and not (grew and vectors.computes):
                    desk.changed.wait(POLL_SECONDS)
        if chores.ident:
            chores.join()

    def _do_chores(self) -> None:
        """What a refit shouldn't wait for. A fault here comes again in the fit, which shows it."""
        with suppress(EventrecError):
            load_text_encoders(self.pipeline)
        measured = seen = None
        while not self._desk.closing.wait(QUIET_SECONDS):
            lesson = self.lesson
            if lesson is seen and lesson is not measured:
                with suppress(EventrecError):
                    self.quality = measure(self.pipeline, lesson) if lesson else {}
                measured = lesson
            seen = lesson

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
        answers, error = said.answers, None
        try:
            if answers.events and len(self.index):
                events = events_to_learn(answers, None)
                lesson = prepare_lesson(vectors, answers, events, self.index.photos, seed=0)
                self._scorer.start(self._fit(lesson, answers), events)
                self.lesson = lesson
            else:
                self._scorer.analysis = self.lesson = None
        except EventrecError as fault:
            error = str(fault)
        self.error, self._fitted_on, self.revision = error, len(self.index), said.revision

    def _fit(self, lesson: Lesson, answers: Answers) -> Model:
        if given := self._given:
            if {*given.events} == {*lesson.events} and not lesson.photos:
                return given
            lesson = self._with_anchors(lesson, given, answers)
        return fit_lesson(self.pipeline, lesson, seed=0)

    def _with_anchors(self, lesson: Lesson, given: Model, answers: Answers) -> Lesson:
        new_rows = torch.arange(sum(map(len, self._given_scores)), len(self.index))
        if len(new_rows):
            self._given_scores.append(torch.from_numpy(score_rows(given, self.index, new_rows)))
        unanswered = torch.tensor([photo not in answers.photos for photo in self.index.photos])
        events, answered = [*lesson.events], lesson.answered
        parts = [(answered.vectors, answered.yes, answered.no)]
        for name, scores in zip(given.events, torch.cat(self._given_scores).T, strict=True):
            if answers.event(name) in events:
                best, rows = (scores * unanswered).topk(min(ANCHORS, len(scores)))
                rows = rows[best >= SURE]
                yes = torch.zeros(len(rows), len(events), dtype=torch.bool)
                yes[:, events.index(answers.event(name))] = True
                parts.append((self.index.take(rows), yes, ~yes))
        return replace(lesson, answered=Answered(*map(torch.cat, zip(*parts, strict=True))))
