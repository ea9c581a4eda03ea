"""A model's scores for the library's photos, under the names that its events have now."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from eventrec.library.answers import Answers
from eventrec.library.history import read_answers
from eventrec.library.store import Library
from eventrec.library.vectors import Block, vectors_of
from eventrec.library.verdicts import verdicts, with_verdicts
from eventrec.model.model import Model
from eventrec.model.scoring import report_screening
from eventrec.photos.find import LeftOut


class EventScores(NamedTuple):
    photos: list[int]
    events: list[str]
    scores: Tensor  # (N, K), in float32


def score_blocks(
    model: Model, blocks: Iterable[Block], answers: Answers, *, reject: bool = True
) -> EventScores:
    """Classes that a person has merged add up. Without `reject`, the background is a column too."""
    names = [answers.renamed(name) for name in model.classes]
    events = list(dict.fromkeys(map(answers.renamed, model.events if reject else model.classes)))
    sums = torch.tensor([[name == event for event in events] for name in names]).float()
    photos, parts = [], [torch.empty(0, len(events))]
    for block in blocks:
        scores = model.head.scores(block.vectors)
        parts.append((scores.open if reject else scores.closed).float() @ sums)
        photos += block.photos
    return EventScores(photos, events, torch.cat(parts))


def rescored(
    library: Library,
    stages: Sequence[Model],
    by_first: EventScores,
    cut: float,
    left_out: LeftOut,
    paths: Mapping[int, Path] | None = None,
) -> EventScores:
    """With each later stage's own scores for the photos that its screen passes."""
    if len(stages) == 1:
        return by_first
    model, (photos, events, scores) = stages[1], by_first
    assert model.screen is not None
    passes = model.screen.passes(scores, cut)
    passed = list(compress(photos, passes.tolist()))
    if model is stages[-1]:
        report_screening(len(passed))
    with vectors_of(library, model.pipeline, left_out) as vectors:
        exact = score_blocks(model, vectors.of(passed, "Scoring", paths), read_answers(library))
    exact = rescored(library, stages[1:], exact, cut, left_out, paths)
    ruled_out = list(compress(photos, (~passes).tolist()))
    return EventScores(ruled_out + exact.photos, events, torch.cat([scores[~passes], exact.scores]))


def with_answers(scored: EventScores, answers: Answers) -> NDArray[np.float32]:
    """The scores, with people's answers in their place."""
    return with_verdicts(scored.scores.numpy(), *verdicts(scored.photos, scored.events, answers))
