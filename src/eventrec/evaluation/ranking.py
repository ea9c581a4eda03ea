"""Average precision, in the usual form and in ChaLearn's, with bootstrap intervals."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]

RESAMPLES = 1000


def average_precisions(
    truth: NDArray[np.bool_], scores: Floats, counts: Ints | None = None
) -> Floats:
    """(2, R): the usual AP and ChaLearn's, with each photo counted `counts` (N, R) times.

    Photos with equal scores share one threshold.
    """
    order = np.argsort(-scores, kind="stable")
    counts = np.ones((len(scores), 1), np.int64) if counts is None else counts
    # Recall changes only at the true photos' scores, so those are the thresholds that matter.
    ends = np.unique(np.searchsorted(-scores[order], -scores[truth], side="right"))
    order, starts = order[: ends[-1]], np.r_[0, ends[:-1]]
    ranked = counts[order]
    taken = np.add.reduceat(ranked, starts, dtype=np.int64).cumsum(0)
    gained = np.zeros_like(taken)
    places = np.flatnonzero(truth[order])
    np.add.at(gained, np.searchsorted(ends, places, side="right"), ranked[places])
    precision = gained.cumsum(0) / np.maximum(taken, 1)
    # ChaLearn: the highest precision at each recall or above, then the trapezoidal rule.
    highest = np.maximum.accumulate(precision[::-1])[::-1]
    reached = np.where(gained > 0, np.arange(len(ends))[:, None], 0)
    before = np.maximum.accumulate(np.r_[reached[:1] * 0, reached[:-1]])
    trapezoids = (highest + np.take_along_axis(highest, before, 0)) / 2
    areas: Floats = (np.stack([precision, trapezoids]) * gained).sum(1) / gained.sum(0)
    return areas


def calibration_error(confidence: Floats, right: NDArray[np.bool_]) -> float:
    """The expected gap between the best score and how often it is right, in 10 equal bins."""
    gaps, _ = np.histogram(confidence.clip(0, 1), 10, (0, 1), weights=confidence - right)
    return float(np.abs(gaps).sum() / len(right))


def resamples(labels: Ints, seed: int) -> Ints:
    """(N, R): how often each photo is drawn, when each class is drawn from with replacement."""
    random = np.random.default_rng(seed)
    counts = np.zeros((len(labels), RESAMPLES), np.int16)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        chances = np.full(len(members), 1 / len(members))
        counts[members] = random.multinomial(len(members), chances, RESAMPLES).T
    return counts


def interval(estimate: float, draws: Floats, lowest: float = 0) -> tuple[float, float]:
    """The draws' middle 95%, moved to the estimate: repeated photos bias AP upwards."""
    low, high = np.clip(estimate + np.percentile(draws, [2.5, 97.5]) - draws.mean(), lowest, 1)
    return float(low), float(high)
