"""One event for a group of photos, from their scores. Occasions and folders share this rule."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from eventrec.library.verdicts import NONE, own_labels

ENOUGH = 1 / 4  # of a group's votes; most photos of a birthday show no cake
CLEAR = 0.5  # a photo keeps an event of its own that is likelier than not

Indices = NDArray[np.intp]


class Pooled(NamedTuple):
    events: Indices  # (G,): each group's class, or NONE
    scores: NDArray[np.float64]  # (G, K): the mean of the photos that show its event, else of all
    labels: Indices  # (N,): each photo's class after pooling, or NONE


def pool(
    scores: NDArray[np.floating[Any]],
    groups: Sequence[Sequence[int]],
    min_score: float,
    *,
    labels: Indices | None = None,
    background: int | None = None,
    voters: NDArray[np.bool_] | None = None,
) -> Pooled:
    """Give each group of rows of the (N, K) probabilities an event, and pass it to its photos.

    A photo gives an event a whole vote if its score reaches `min_score`, and otherwise that
    fraction of one. An event needs ENOUGH of the group's votes, and two photos that have it as
    their own label. Of such events, the one with the highest mean score wins.

    `labels` are the photos' own, by default the likeliest class if it reaches `min_score`.
    `background` is the column that means none, if there is one. Only `voters` count, by default
    all. A photo in no group keeps its label.
    """
    count, classes = scores.shape
    best = scores.max(axis=1)
    if labels is None:
        labels = own_labels(scores, min_score)
    photos = np.fromiter(chain.from_iterable(groups), np.intp)
    group_of = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    voting = np.ones(len(photos), bool) if voters is None else voters[photos]

    def means(values: NDArray[Any], among: NDArray[np.bool_]) -> NDArray[np.float64]:
        """(G, K), over those of each group's photos that are `among`."""
        rows, columns = group_of[among], photos[among]
        members = csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(groups), count))
        sizes = np.bincount(rows, minlength=len(groups)).clip(min=1)
        return np.asarray(members @ values / sizes[:, None])

    own = labels[photos]
    hit = voting & (own != NONE)
    hits = np.zeros((len(groups), classes), np.intp)
    np.add.at(hits, (group_of[hit], own[hit]), 1)
    eligible = hits > 0
    if min_score > 0:  # otherwise every photo has a label, and so must every group
        sizes = np.bincount(group_of[voting], minlength=len(groups))
        eligible &= hits >= sizes.clip(max=2)[:, None]
        eligible &= means((scores / min_score).clip(max=1), voting) >= ENOUGH
    overall = means(scores, voting)
    events = np.where(eligible, overall, -np.inf).argmax(axis=1)
    events[~eligible.any(axis=1) | (events == background)] = NONE

    theirs = events[group_of]
    pooled = np.where((events != NONE)[:, None], means(scores, hit & (own == theirs)), overall)
    clear = (own != NONE) & (own != background) & (best[photos] >= CLEAR)
    follows = (theirs != NONE) & ~clear
    after = labels.copy()
    after[photos[follows]] = theirs[follows]
    return Pooled(events, pooled, after)
