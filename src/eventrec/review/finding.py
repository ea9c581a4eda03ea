"""What the page asks of the photos' vectors: searches, questions and proposed events."""

import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from eventrec.errors import EventrecError
from eventrec.library.choosing import most_instructive
from eventrec.library.proposals import propose
from eventrec.library.search import query_parts, weighted_query
from eventrec.photos.find import is_photo
from eventrec.review.collection import Rows
from eventrec.review.learner import Learner
from eventrec.review.outlook import Outlook
from eventrec.review.reading import Json, column_of
from eventrec.review.session import NotReady

MATCHES = 1000
QUESTIONS = 25


class Finder:
    def __init__(self, learner: Learner):
        self._learner = learner

    def like_query(self, outlook: Outlook, query: str | Path) -> Rows:
        """A string is always a sentence, and never the name of a file to open."""
        return self._nearest(outlook, query_parts(self._learner.pipeline, query))

    def like_upload(self, outlook: Outlook, name: str, data: bytes) -> Rows:
        suffix = Path(name).suffix if is_photo(name) else ".jpg"  # raw files are known by it
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, f"photo{suffix}")
            file.write_bytes(data)
            try:
                return self.like_query(outlook, file)
            except EventrecError as error:
                raise EventrecError(str(error).replace(str(file), name)) from None

    def like_photo(self, outlook: Outlook, photo: int) -> Rows:
        if photo not in self._learner.index.photos:
            raise EventrecError("That photo can't be read, or the scan hasn't reached it yet.")
        vector = self._learner.index.take(torch.tensor([self._learner.index.photos.index(photo)]))[
            0
        ]
        return self._nearest(outlook, list(vector.split(list(self._learner.widths))))

    def _nearest(self, outlook: Outlook, parts: list[torch.Tensor | None]) -> Rows:
        if not len(self._learner.index):
            return np.empty(0, np.intp)
        query = weighted_query(parts, self._learner.widths, self._learner.pipeline.recipe.weights)
        rows = outlook.collection.rows
        ranked = self._learner.index.nearest(query, MATCHES)
        return np.array([rows[photo] for photo, _ in ranked if photo in rows], np.intp)

    def questions(self, outlook: Outlook, event: str | None) -> Json:
        if not outlook.analysis:
            if outlook.events and (
                self._learner.is_behind() or self._learner.revision != outlook.said.revision
            ):
                raise NotReady("The model is still being fitted.")
            return {"version": 0, "questions": []}
        wanted = np.array([name in outlook.scored_events for name in outlook.events], bool)
        columns = np.flatnonzero(wanted) if event is None else np.array([column_of(outlook, event)])
        if not wanted[columns].all() and not self._learner.error:
            raise NotReady(f"Looking for {event}.")
        scores = outlook.scores[:, columns]
        unsettled = (
            ~(outlook.yes | outlook.no)[:, columns] & outlook.scored[:, None] & wanted[columns]
        )
        index_rows = torch.from_numpy(outlook.index_rows)
        chosen = most_instructive(
            torch.from_numpy(scores),
            torch.from_numpy(unsettled),
            lambda rows: self._learner.index.take(index_rows[rows]),
            QUESTIONS,
        )
        photos, events = outlook.collection.photos, outlook.events
        found = [
            {"id": photos[row], "event": events[columns[k]], "score": float(scores[row, k])}
            for row, k in chosen
            if Path(outlook.collection.files[row].path).exists()
        ]
        return {"version": outlook.analysis.version, "questions": found}

    def proposals(self, outlook: Outlook) -> list[Json]:
        if not len(self._learner.index):
            return []
        answers = outlook.answers
        return [
            asdict(proposal)
            for proposal in propose(self._learner.pipeline, self._learner.index)
            if answers.event(proposal.name) not in answers.events
        ]
