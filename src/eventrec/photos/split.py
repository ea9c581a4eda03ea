"""Seeded choices of photos: a held-out split, and a few photos a class."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from eventrec.photos.label_file import Entry

HELD_OUT = 0.2


def split(
    photos: Sequence[Entry], copies: Iterable[Sequence[int]], seed: int
) -> tuple[list[Entry], list[Entry]]:
    """(train, val), with about a fifth of each class in val, and never more than half.

    `copies` groups the photos' indices. A group of near-duplicates stays on one side.
    """
    groups = [[photos[index] for index in group] for group in copies]
    random.Random(seed).shuffle(groups)
    totals = Counter(entry.label for entry in photos)
    held: Counter[str | None] = Counter()
    val: set[Entry] = set()
    for group in groups:
        labels = Counter(entry.label for entry in group)
        if all(
            held[label] < max(1, round(HELD_OUT * totals[label]))
            and held[label] + count <= totals[label] / 2
            for label, count in labels.items()
        ):
            held.update(labels)
            val.update(group)
    return [e for e in photos if e not in val], [e for e in photos if e in val]


def few_shots(
    photos: Sequence[Entry], shots: int, seed: int, usable: Callable[[Path], bool] = bool
) -> list[Entry]:
    """At most `shots` usable photos of each class. With one seed, more shots only add photos."""
    taken: Counter[str | None] = Counter()
    chosen = set()
    for entry in random.Random(seed).sample(photos, len(photos)):
        if taken[entry.label] < shots and usable(entry.path):
            taken[entry.label] += 1
            chosen.add(entry)
    return [entry for entry in photos if entry in chosen]
