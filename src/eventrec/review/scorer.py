"""Keeps the scores of a large index in step with a model that changes often.

Most photos are plainly of no event under one fit and the next. So the others are scored first,
and the page can go on while the rest follow.
"""

from dataclasses import replace
from itertools import count

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from eventrec.inference.hardware import one_thread
from eventrec.library.answers import Answers
from eventrec.library.index import VectorIndex
from eventrec.library.scoring import score_blocks
from eventrec.library.search import query_parts, weighted_query
from eventrec.library.vectors import BLOCK, Block
from eventrec.model.model import Model
from eventrec.recipes.components import learns_from_names
from eventrec.review.outlook import Analysis
from eventrec.words.lists import Described
from eventrec.words.names import Names

FIRST = 10_000  # photos that scored highest under the last model
FIRST_OF_A_NEW_EVENT = 3000  # photos that are nearest to its name
STEP = 8192  # photos scored between looks at the answers


class Scorer:
    def __init__(self, index: VectorIndex):
        self._index = index
        self.analysis: Analysis | None = None
        self._events: Described = {}  # that the model was fitted with
        self._done = 0  # the rows before this one all have the model's scores
        self._versions = count(1)

    @property
    def finished(self) -> bool:
        return self.analysis is None or self._done == len(self._index)

    def start(self, model: Model, events: Described) -> None:
        """Publish the scores that matter most of a new model."""
        last, photos = self.analysis, np.array(self._index.photos, np.intp)
        scores = np.zeros((len(photos), len(model.events)), np.float32)
        new = [event for event in model.events if self._events.get(event) != events.get(event, [])]
        if last and len(photos) > 2 * FIRST and (not new or learns_from_names(model.recipe)):
            for column, event in enumerate(model.events):
                if event not in new and event in last.events:
                    scores[: len(last.scores), column] = last.scores[:, last.events.index(event)]
            rows = torch.from_numpy(scores).amax(1).topk(FIRST).indices
            rows = torch.cat([rows, *(self._near(model, {e: events.get(e, [])}) for e in new)])
            rows, self._done = rows.unique(), 0
        else:
            rows, self._done = torch.arange(len(photos)), len(photos)
        scores[rows.numpy()] = score_rows(model, self._index, rows)
        self._events, cut = events, model.least_score()
        self.analysis = Analysis(model, model.events, photos, scores, cut, next(self._versions))

    def step(self) -> None:
        """Score some more photos, and publish them under the same version."""
        if last := self.analysis:
            photos = np.array(self._index.photos, np.intp)
            rows = torch.arange(self._done, min(self._done + STEP, len(photos)))
            known = max(len(last.scores), self._done + len(rows))
            scores = np.pad(last.scores, ((0, known - len(last.scores)), (0, 0)))
            scores[rows.numpy()] = score_rows(last.model, self._index, rows)
            self.analysis = replace(last, photos=photos[:known], scores=scores)
            self._done += len(rows)

    def _near(self, model: Model, event: Described) -> Tensor:
        (texts,) = Names(event).texts([*event], model.recipe.prompts)
        parts = query_parts(model.pipeline, texts[0])  # which the fit has put in the cache
        query = weighted_query(parts, model.head.widths, model.recipe.weights)
        return self._index.shortlist(query, FIRST_OF_A_NEW_EVENT)


def score_rows(model: Model, index: VectorIndex, rows: Tensor) -> NDArray[np.float32]:
    """(len(rows), the model's events)."""
    with one_thread():
        blocks = (Block([], index.take(part)) for part in rows.split(BLOCK))
        return score_blocks(model, blocks, Answers()).scores.numpy()
