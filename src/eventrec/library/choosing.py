"""Choosing the photos whose answers would teach a model most."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

DOUBTFUL = 0.4  # the score at which an answer teaches most
SHORTLIST = 8  # candidates for each question
ALIKE = 0.95  # the cosine of photos from one burst


def most_instructive(
    scores: Tensor, open_questions: Tensor, vectors_of: Callable[[Tensor], Tensor], count: int
) -> list[tuple[int, int]]:
    """Up to `count` questions as (row, event), best first, and at most one for each photo.

    `scores` (N, K) are a model's open scores. `open_questions` (N, K) is false where a person has
    answered. `vectors_of` gives the vectors of some rows.
    """
    if count < 1 or not scores.numel():
        return []
    worth, events = (-(scores - DOUBTFUL).abs()).masked_fill(~open_questions, -torch.inf).max(1)
    rows = worth.topk(min(SHORTLIST * count, int(worth.isfinite().sum()))).indices
    if not len(rows):
        return []
    vectors, worth = F.normalize(vectors_of(rows).float()), worth[rows]
    chosen = []
    for _ in range(min(count, len(rows))):
        best = int(worth.argmax())
        chosen.append((int(rows[best]), int(events[rows[best]])))
        worth[vectors @ vectors[best] > ALIKE] -= 1
        worth[best] = -torch.inf
    return chosen
