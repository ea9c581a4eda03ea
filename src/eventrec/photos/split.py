"""Seeded choices of photos: a held-out split, and a few photos a class."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from eventrec.files import sha256
from eventrec.photos.label_file import Entry

HELD_OUT = 0.2


def split(photos: Sequence[Entry], seed: int) -> tuple[list[Entry], list[Entry]]:
    """Hold out a fifth of each class. Identical files stay together, and no class leaves whole."""
    groups = _identical(photos)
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
    """At most `shots` usable photos of each class. A larger number keeps a smaller one's photos."""
    taken: Counter[str | None] = Counter()
    chosen = set()
    for entry in random.Random(seed).sample(photos, len(photos)):
        if taken[entry.label] < shots and usable(entry.path):
            taken[entry.label] += 1
            chosen.add(entry)
    return [entry for entry in photos if entry in chosen]


def _identical(photos: Sequence[Entry]) -> list[list[Entry]]:
    """Groups of files with the same bytes. Only files that share their size are read."""
    sizes = {}
    for entry in photos:
        with suppress(OSError):  # reported when the photo is decoded
            sizes[entry] = entry.path.stat().st_size
    repeats = Counter(sizes.values())
    groups = defaultdict(list)
    for entry in photos:
        content = str(entry.path)
        if repeats[sizes.get(entry, -1)] > 1:
            with suppress(OSError):
                content = sha256(entry.path)
        groups[content].append(entry)
    return list(groups.values())
