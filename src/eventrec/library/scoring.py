"""A model's scores for the library's photos, under the names that its events have now."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from eventrec.library.answers import Answer, Answers
from eventrec.library.vectors import Block
from eventrec.model.model import Model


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


def verdicts(
    photos: Sequence[int], events: Sequence[str], answers: Answers
) -> tuple[Tensor, Tensor]:
    """(N, K) twice: where people have said yes, and where they have said no."""
    known = [answers.event(name) for name in events]
    answered = [row for row, photo in enumerate(photos) if photo in answers.photos]
    kinds: dict[Answer, int] = {}  # most photos have one of a few answers
    kind_of = [kinds.setdefault(answers.of(photos[row]), len(kinds)) for row in answered]
    yes, no = torch.zeros(2, len(photos), len(events), dtype=torch.bool)
    if answered and events:
        yes[answered] = torch.tensor([[e in kind.events for e in known] for kind in kinds])[kind_of]
        no[answered] = torch.tensor([[kind.rules_out(e) for e in known] for kind in kinds])[kind_of]
    return yes, no


def with_answers(scored: EventScores, answers: Answers) -> Tensor:
    """The scores, with 1 where people have said yes and 0 where they have said no."""
    yes, no = verdicts(scored.photos, scored.events, answers)
    return scored.scores.masked_fill(no, 0).masked_fill_(yes, 1)
