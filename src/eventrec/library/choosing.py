"""Choosing the photos whose answers would teach a model most."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

DOUBTFUL = 0.5  # the score at which an answer teaches most
SHORTLIST = 8  # candidates for each question
ALIKE = 0.95  # the cosine of photos from one burst

# A question's worth is minus its score's distance from DOUBTFUL, less these.
CROWDING, MOST_CROWDING = 0.75, 0.4  # times the share of the questions that its event has already
REPEATED = 1.0  # if a photo just like it is asked about
ANSWERED_BEFORE = 2.0  # if its photo has an answer for another event


def most_instructive(
    scores: Tensor, open_questions: Tensor, vectors_of: Callable[[Tensor], Tensor], count: int
) -> list[tuple[int, int]]:
    """Up to `count` questions as (row, event), best first.

    A photo is asked about once, for the likeliest of its events that has no answer. `scores`
    (N, K) are a model's open scores, and `open_questions` (N, K) is false where a person has
    answered. `vectors_of` gives the vectors of some rows.
    """
    count = min(count, int(open_questions.any(1).sum()))
    if count < 1:
        return []
    scores, events = scores.masked_fill(~open_questions, -torch.inf).max(1)
    worth = -(scores.float() - DOUBTFUL).abs() - ANSWERED_BEFORE * ~open_questions.all(1)
    worth -= (CROWDING * _ranks_within(events, worth) / count).clamp(max=MOST_CROWDING)
    worth, rows = worth.topk(min(SHORTLIST * count, int(worth.isfinite().sum())))
    chosen = rows[_best_distinct(worth, F.normalize(vectors_of(rows).float()), count)]
    return list(zip(chosen.tolist(), events[chosen].tolist(), strict=True))


def _ranks_within(events: Tensor, worth: Tensor) -> Tensor:
    """(N,): how many questions about the same event are worth more."""
    order = worth.argsort(descending=True, stable=True)
    order = order[events[order].argsort(stable=True)]
    sizes = events.bincount()
    ranks = torch.empty_like(order)
    ranks[order] = torch.arange(len(order)) - (sizes.cumsum(0) - sizes)[events[order]]
    return ranks


def _best_distinct(worth: Tensor, vectors: Tensor, count: int) -> list[int]:
    """The places of the best candidates, with photos like an earlier one put back."""
    chosen: list[int] = []
    left, repeated = worth.clone(), torch.zeros(len(worth), dtype=torch.bool)
    for _ in range(min(count, len(worth))):
        best = int((left - REPEATED * repeated).argmax())
        chosen.append(best)
        left[best] = -torch.inf
        repeated |= vectors @ vectors[best] > ALIKE
    return chosen
