"""People's answers as arrays, and the labels that they give together with a model's scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eventrec.library.answers import Answer, Answers

NONE = -1  # in place of a class's number

Mask = NDArray[np.bool_]


def verdicts(photos: Sequence[int], events: Sequence[str], answers: Answers) -> tuple[Mask, Mask]:
    """(N, K) twice: where people have said yes, and where they have said no."""
    known = [answers.event(name) for name in events]
    answered = [row for row, photo in enumerate(photos) if photo in answers.photos]
    kinds: dict[Answer, int] = {}  # most photos have one of a few answers
    kind_of = [kinds.setdefault(answers.of(photos[row]), len(kinds)) for row in answered]
    yes, no = np.zeros((2, len(photos), len(events)), bool)
    if answered:
        yes[answered] = np.array([[e in kind.events for e in known] for kind in kinds])[kind_of]
        no[answered] = np.array([[kind.rules_out(e) for e in known] for kind in kinds])[kind_of]
    return yes, no


def with_verdicts(scores: NDArray[np.float32], yes: Mask, no: Mask) -> NDArray[np.float32]:
    """The scores, with 1 where people have said yes and 0 where they have said no."""
    return np.maximum(scores * ~no, yes)


def own_labels(scores: NDArray[np.floating[Any]], min_score: float) -> NDArray[np.intp]:
    """(N,): each photo's likeliest class if that scores enough, else NONE."""
    if not scores.size:
        return np.full(len(scores), NONE)
    labels = scores.argmax(1)
    best = scores[np.arange(len(scores)), labels]
    return np.where((best >= min_score) & (best > 0), labels, NONE)
