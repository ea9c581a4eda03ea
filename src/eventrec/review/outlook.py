"""The model's scores and people's answers, side by side for the photos under review."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from eventrec.library.verdicts import NONE, own_labels, verdicts, with_verdicts
from eventrec.recipes.defaults import MIN_SCORE
from eventrec.review.collection import Collection, Rows
from eventrec.review.desk import Said

if TYPE_CHECKING:
    from eventrec.model.model import Model


@dataclass(frozen=True, eq=False)
class Analysis:
    """One model's scores. Its rows are the first rows of the learner's index."""

    model: Model
    events: list[str]
    photos: Rows
    scores: NDArray[np.float32]
    min_score: float
    version: int


class Outlook:
    """Rows follow the collection, and columns the events. It never changes."""

    def __init__(
        self, collection: Collection, said: Said, events: list[str], analysis: Analysis | None
    ):
        self.collection, self.said, self.analysis = collection, said, analysis
        self.answers, self.events = said.answers, events
        self.columns = {event: column for column, event in enumerate(events)}
        self.min_score = analysis.min_score if analysis else MIN_SCORE
        self.yes, self.no = verdicts(collection.photos, events, said.answers)
        self.scores = np.zeros(self.yes.shape, np.float32)
        self.scored_events: set[str] = set()
        self.index_rows = np.full(len(collection), NONE)  # NONE for a photo with no scores yet
        if analysis and len(collection):
            self._place(analysis)

    def _place(self, analysis: Analysis) -> None:
        ids = self.collection.ids
        row_of = np.full(max(ids.max(), analysis.photos.max()) + 1, NONE)
        row_of[analysis.photos] = np.arange(len(analysis.photos))
        self.index_rows = row_of[ids]
        # Events may have been renamed or merged since the fit.
        names = [self.answers.event(name) for name in analysis.events]
        sums = np.array([[name == event for event in self.events] for name in names], np.float32)
        self.scores[self.scored] = analysis.scores[self.index_rows[self.scored]] @ sums
        self.scored_events = set(names)

    @cached_property
    def scored(self) -> NDArray[np.bool_]:
        return np.asarray(self.index_rows != NONE)

    @cached_property
    def decided(self) -> NDArray[np.float32]:
        """The scores, with the answers in their place."""
        return with_verdicts(self.scores, self.yes, self.no)

    @cached_property
    def labels(self) -> Rows:
        return own_labels(self.decided, self.min_score)

    @cached_property
    def checked(self) -> NDArray[np.bool_]:
        """Whether a person has said what each photo shows, and not only what it doesn't."""
        rows, checked = self.collection.rows, np.zeros(len(self.collection), bool)
        answers = self.answers.photos.items()
        checked[[rows[p] for p, a in answers if (a.events or a.none) and p in rows]] = True
        return checked

    def members(self, column: int) -> NDArray[np.bool_]:
        return np.asarray(self.yes[:, column] | (self.labels == column))
