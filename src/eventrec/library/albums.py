"""Predictions pooled over each occasion or each folder."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from eventrec.library.grouping import group_folders, group_occasions
from eventrec.library.pooling import Indices, Pooled, pool
from eventrec.library.verdicts import NONE
from eventrec.model.prediction import Prediction
from eventrec.photos.find import is_raw
from eventrec.photos.metadata.capture import Capture
from eventrec.photos.metadata.read import read_captures
from eventrec.recipes.defaults import MIN_SCORE
from eventrec.words.names import BACKGROUND


def by_occasion(
    predictions: Iterable[Prediction],
    background: str | None = BACKGROUND,
    *,
    min_score: float = MIN_SCORE,
    captures: Sequence[Capture] | None = None,
) -> list[Prediction]:
    """A row for each photo, in the order given, with its occasion's event.

    A photo keeps its own row if it clearly shows another event, or if its occasion has none.
    `background` is the class that stands for none, which predictions without `reject` can have.
    `min_score` is the one that the predictions were made with: 0 without `reject`.
    `captures` has one for each prediction; by default they are read from the files.
    """
    rows = list(predictions)
    paths = [row.path for row in rows]
    groups = group_occasions(paths, read_captures(paths) if captures is None else captures)
    return _with_group_events(rows, groups, background, min_score)


def photos_by_folder(
    predictions: Iterable[Prediction],
    background: str | None = BACKGROUND,
    *,
    min_score: float = MIN_SCORE,
) -> list[Prediction]:
    """As `by_occasion`, with each folder as an occasion."""
    rows = list(predictions)
    groups = group_folders([row.path for row in rows])
    return _with_group_events(rows, groups, background, min_score)


def by_folder(
    predictions: Iterable[Prediction],
    background: str | None = BACKGROUND,
    *,
    min_score: float = MIN_SCORE,
) -> Iterator[Prediction]:
    """A row for each folder, whose scores are the mean of the photos that show its event."""
    table = ScoreTable.of(predictions)
    groups = group_folders(table.paths)
    pooled = table.pool(groups, background, min_score)
    for number, group in enumerate(groups):
        folder = table.paths[group[0]].parent
        if table.readable[group].any():
            yield table.relabel(Prediction(folder), pooled, number)
        else:
            yield Prediction(folder, error="none of its photos can be read")


@dataclass(frozen=True)
class ScoreTable:
    """Predictions as arrays, which take far less memory than their dictionaries."""

    paths: list[Path]
    classes: list[str]
    scores: NDArray[np.float32]  # (N, K)
    labels: Indices  # (N,)
    readable: NDArray[np.bool_]  # (N,)

    @classmethod
    def of(cls, predictions: Iterable[Prediction]) -> Self:
        paths, labels, has_scores, values = [], [], [], array("f")
        columns: dict[str | None, int] = {}
        classes: list[str] = []
        for row in predictions:
            if row.scores and not classes:
                classes = list(row.scores)
                columns = {name: number for number, name in enumerate(classes)}
            paths.append(row.path)
            labels.append(columns.get(row.label, NONE))
            has_scores.append(bool(row.scores))
            if row.scores:
                values.extend([row.scores[name] for name in classes])
        readable, width = np.array(has_scores, bool), max(len(classes), 1)
        scores = np.zeros((len(paths), width), np.float32)
        scores[readable] = np.frombuffer(values, np.float32).reshape(-1, width)
        return cls(paths, classes, scores, np.array(labels, np.intp), readable)

    def pool(
        self, groups: Sequence[Sequence[int]], background: str | None, min_score: float
    ) -> Pooled:
        column = self.classes.index(background) if background in self.classes else None
        voters = self.readable & ~self._raw_twins()
        return pool(
            self.scores, groups, min_score, labels=self.labels, background=column, voters=voters
        )

    def relabel(self, row: Prediction, pooled: Pooled, group: int) -> Prediction:
        """The row with the event and the scores of this group."""
        event = pooled.events[group]
        scores = dict(zip(self.classes, pooled.scores[group].tolist(), strict=True))
        label = None if event == NONE else self.classes[event]
        return replace(row, label=label, score=max(scores.values()), scores=scores)

    def _raw_twins(self) -> NDArray[np.bool_]:
        """The raw files that have a JPEG, with which one stray hit would count as two."""
        raw = np.array([is_raw(path.name) for path in self.paths], bool)
        if not raw.any():
            return raw
        stems = [path.with_suffix("") for path in self.paths]
        developed = {stems[photo] for photo in np.flatnonzero(self.readable & ~raw)}
        return np.where(raw, [stem in developed for stem in stems], False)


def _with_group_events(
    rows: list[Prediction], groups: list[list[int]], background: str | None, min_score: float
) -> list[Prediction]:
    table = ScoreTable.of(rows)
    pooled = table.pool(groups, background, min_score)
    changed = (table.readable & (pooled.labels != table.labels)).tolist()
    result = list(rows)
    for number, group in enumerate(groups):
        for photo in group:
            if changed[photo]:
                result[photo] = table.relabel(rows[photo], pooled, number)
    return result
