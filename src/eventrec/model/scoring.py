"""From photos to a model's scores, by way of any screens."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import batched, islice
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor

from eventrec.inference.extractor import Extractor
from eventrec.inference.ray.cluster import RAY_CHUNK
from eventrec.model.head import Scores
from eventrec.model.pipeline import Encoded, report_time
from eventrec.photos.in_memory import Source
from eventrec.terminal import counted, log, progress

if TYPE_CHECKING:
    from eventrec.model.model import Model

SCORED_TOGETHER = 32
SCREENED_TOGETHER = 512


class FittedScreen(NamedTuple):
    model: Model  # of the same classes
    min_score: float

    def passes(self, open_scores: Tensor, least_for_a_label: float) -> Tensor:
        """From its own scores (..., K). It never keeps a photo that it would give a label."""
        return open_scores.sum(-1) >= min(self.min_score, least_for_a_label)


class Scored(NamedTuple):
    photo: Encoded
    scores: Scores | None  # the photo's own row, unless it can't be read
    by: Model


def score_photos(
    stages: Sequence[Model], paths: Sequence[Source], title: str, cut: float
) -> Iterator[Scored]:
    """In the order of `paths`. A photo that a screen rules out has that screen's scores."""
    first, last = stages[0], stages[-1]
    with last.pipeline.cache() as cache, progress(title, len(paths)) as advance:
        extractor = first.pipeline.extractor(cache)
        rows = _scored(first, extractor, paths)
        for model in stages[1:]:
            rows = _rescored(model, model.pipeline.extractor(cache), paths, rows, cut)
        passed = 0
        for row in rows:
            passed += row.by is last
            advance(1)
            yield row
    report_time(title, len(paths), extractor)
    if first is not last:
        report_screening(passed)


def report_screening(passed: int) -> None:
    log.info("The screen passed %s on to the slower network.", counted(passed, "photo"))


def _rescored(
    model: Model, extractor: Extractor, paths: Sequence[Source], rough: Iterator[Scored], cut: float
) -> Iterator[Scored]:
    """With the model's own scores for the photos that its screen has scored and passes."""
    screen = model.screen
    assert screen is not None
    size = RAY_CHUNK if model.pipeline.options.ray else SCREENED_TOGETHER
    for batch in batched(enumerate(rough), size, strict=False):
        passed = {
            number: paths[number]
            for number, (_, scores, by) in batch
            if by is screen.model and scores and screen.passes(scores.open, cut)
        }
        exact = _scored(model, extractor, list(passed.values()))
        for number, row in batch:
            yield next(exact) if number in passed else row


def _scored(model: Model, extractor: Extractor, paths: Sequence[Source]) -> Iterator[Scored]:
    encoded = model.pipeline.vectors(extractor, paths)
    while photos := list(islice(encoded, SCORED_TOGETHER)):
        vectors = [photo.vector for photo in photos if photo.vector is not None]
        rows = zip(*(model.head.scores(torch.stack(vectors)) if vectors else ()), strict=True)
        for photo in photos:
            yield Scored(photo, None if photo.vector is None else Scores(*next(rows)), model)
