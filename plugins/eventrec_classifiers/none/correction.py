"""Correcting the logits of the events by logistic regression on people's answers.

Asking about photos because of their scores changes which photos have answers, but not the
probability of an answer given the photo, so it needs no allowance. Answering only one way does:
keywords never say no, and a person may only reject the labels that are wrong.
"""

import math
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.plugin import UNLABELLED, Examples, Rows
from eventrec_classifiers.lbfgs import minimise

# The prior variances of a correction, in logits: of the part that is linear in a photo at the
# usual distance from the mean photo, and of an event's bias.
LINEAR_VARIANCE, BIAS_VARIANCE = 4.0, 0.3
# The log-odds of a yes may exceed what the logits expect by so much, over all events and for one.
# Each unit beyond that adds OFFSET_VARIANCE to an offset that only the answered photos have.
USUAL_SURPLUS, USUAL_SURPLUS_OF_ONE, OFFSET_VARIANCE = 0.4, 0.8, 10.0
# There may be USUAL_SHORTFALL times fewer yeses than expected. For each one that is missing beyond
# that, so many of the best unanswered photos are taken to have the right scores already.
USUAL_SHORTFALL, ANCHORS_PER_YES, MOST_ANCHORS = 3.0, 5.0, 250
_LEAST_SPREAD = 0.25  # as a share of the rows' length, in case they are all alike


@dataclass(frozen=True)
class Observations:
    """What is known of some rows. Of the K + 1 columns, the last is for none."""

    rows: Tensor  # (A,): their places among the examples
    possible: Tensor  # (A, K + 1), bool: the likelihood is the sum of these probabilities
    shows_event: Tensor  # (A,), bool

    @classmethod
    def of(cls, labels: Tensor, ruled_out: Tensor) -> Self:
        rows = ((labels != UNLABELLED) | ruled_out.any(1)).nonzero()[:, 0]
        labels, events = labels[rows], ruled_out.shape[1]
        possible = F.pad(~ruled_out[rows], (0, 1), value=True)
        known = labels != UNLABELLED
        possible[known] = F.one_hot(labels[known], events + 1).bool()
        return cls(rows, possible, ~possible[:, -1])


def fit_correction(examples: Examples, ruled_out: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
    """The weights (K, D) and biases (K,) to add to `logits` (N, K), which must be held out."""
    answers = Observations.of(examples.labels, ruled_out)
    expected = F.pad(logits, (0, 1)).softmax(1)
    anchors, targets = _anchors(answers, expected)
    offsets = _offset_deviations(answers, expected[answers.rows])
    rows, answered = torch.cat([answers.rows, anchors]), len(answers.rows)

    # Each feature is scaled so that its weight has a prior variance of 1. The last is the bias's.
    mean, spread = _mean_and_spread(examples.rows)
    scale, constant = LINEAR_VARIANCE**0.5 / spread, BIAS_VARIANCE**0.5
    x = scale * (examples.rows.take(rows.tolist()).matrix() - mean)
    x, given = F.pad(x, (0, 1), value=constant), logits[rows]

    def loss(unknown: Tensor) -> tuple[float, Tensor]:
        corrected = torch.addmm(given, x, unknown[:, :-1].T)
        corrected[:answered] += offsets @ unknown[:, -1]
        of_answers, of_anchors = F.pad(corrected, (0, 1)).log_softmax(1).tensor_split([answered])
        allowed = of_answers.masked_fill(~answers.possible, -torch.inf)
        likelihood = allowed.logsumexp(1).double().sum() + (targets * of_anchors).double().sum()
        answer_errors = of_answers.exp() - allowed.softmax(1)
        anchor_errors = of_anchors.exp() * targets.sum(1, keepdim=True) - targets
        errors = torch.cat([answer_errors, anchor_errors])[:, :-1]
        gradient = unknown + torch.column_stack([errors.T @ x, errors[:answered].sum(0) @ offsets])
        return float(unknown.double().square().sum() / 2 - likelihood) / len(x), gradient / len(x)

    unknown = minimise(loss, torch.zeros(logits.shape[1], x.shape[1] + 1))
    weight = scale * unknown[:, :-2]
    return weight, constant * unknown[:, -2] - weight @ mean


def _offset_deviations(answers: Observations, expected: Tensor) -> Tensor:
    """(K, K): from unknowns of unit variance to each event's offset.

    As in a case-control study, extra positives shift only the intercept. The offset takes up that
    shift and is then dropped, so that keywords don't raise the score of every photo.
    """
    yes = answers.possible[answers.shows_event, :-1].sum(0)
    rejected = (~answers.shows_event).sum()
    expected_yes, expected_none = expected[:, :-1].sum(0), expected[:, -1].sum()

    def deviation(yes: Tensor, expected_yes: Tensor, usual: float) -> Tensor:
        odds, expected_odds = (yes + 1) / (rejected + 1), (expected_yes + 1) / (expected_none + 1)
        return (OFFSET_VARIANCE * ((odds / expected_odds).log() - usual).clamp(min=0)).sqrt()

    own = deviation(yes, expected_yes, USUAL_SURPLUS_OF_ONE)
    shared = deviation(yes.sum(), expected_yes.sum(), USUAL_SURPLUS)
    return own.diag() + shared / math.sqrt(len(yes))


def _anchors(answers: Observations, expected: Tensor) -> tuple[Tensor, Tensor]:
    """Unanswered rows, and their present probabilities (M, K + 1) times a weight.

    They stand in for missing yeses, so that rejections lower the photos that are like the rejected
    ones, and not every photo of the event.
    """
    any_event = expected[:, :-1].sum(1)
    missing = any_event[answers.rows].sum() - USUAL_SHORTFALL * answers.shows_event.sum()
    count = min(MOST_ANCHORS, len(expected) - len(answers.rows)) if missing > 0 else 0
    scores, rows = any_event.index_fill(0, answers.rows, -1).topk(count)
    weights = (ANCHORS_PER_YES * missing * F.normalize(scores, p=1, dim=0)).clamp(max=1)
    return rows, weights[:, None] * expected[rows]


def _mean_and_spread(rows: Rows) -> tuple[Tensor, float]:
    """The mean row (D,), and the rows' root mean square distance from it."""
    total, squares = torch.zeros(sum(rows.widths)), 0.0
    for block in rows.blocks():
        total += block.sum(0)
        squares += float(block.norm(dim=1).square().sum())
    mean, square = total / len(rows), squares / len(rows)
    variance = max(square - float(mean.square().sum()), _LEAST_SPREAD**2 * square, 1e-12)
    return mean, variance**0.5
