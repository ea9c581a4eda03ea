"""From photos to a model's scores, by way of its screen if it has one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import compress, islice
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
    model: Model, paths: Sequence[Source], title: str, screen: FittedScreen | None, cut: float
) -> Iterator[Scored]:
    """In the order of `paths`. A photo that the screen rules out has the screen's scores."""
    with model.pipeline.cache() as cache, progress(title, len(paths)) as advance:
        extractors = [model.pipeline.extractor(cache)]
        if screen:
            extractors.append(screen.model.pipeline.extractor(cache))
            rows = _screened(model, screen, extractors, paths, cut)
        else:
            rows = _scored(model, extractors[0], paths)
        passed = 0
        for row in rows:
            passed += row.by is model
            advance(1)
            yield row
    report_time(title, len(paths), extractors[-1])
    if screen:
        report_screening(passed)


def report_screening(passed: int) -> None:
    log.info("The screen passed %s on to the slower network.", counted(passed, "photo"))


def _screened(
    model: Model,
    screen: FittedScreen,
    extractors: Sequence[Extractor],
    paths: Sequence[Source],
    cut: float,
) -> Iterator[Scored]:
    rough = _scored(screen.model, extractors[1], paths)
    size = RAY_CHUNK if model.pipeline.options.ray else SCREENED_TOGETHER
    while rows := list(islice(rough, size)):
        passes = [bool(row.scores and screen.passes(row.scores.open, cut)) for row in rows]
        passed = [paths[row.photo.index] for row in compress(rows, passes)]
        exact = _scored(model, extractors[0], passed)
        for row, is_passed in zip(rows, passes, strict=True):
            yield next(exact) if is_passed else row


def _scored(model: Model, extractor: Extractor, paths: Sequence[Source]) -> Iterator[Scored]:
    encoded = model.pipeline.vectors(extractor, paths)
    while photos := list(islice(encoded, SCORED_TOGETHER)):
        vectors = [photo.vector for photo in photos if photo.vector is not None]
        rows = zip(*(model.head.scores(torch.stack(vectors)) if vectors else ()), strict=True)
        for photo in photos:
            yield Scored(photo, None if photo.vector is None else Scores(*next(rows)), model)
