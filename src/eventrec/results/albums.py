"""One event for each folder of photos."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from eventrec.model.model import Prediction

ENOUGH = 1 / 3  # of an album's photos; the rest of a wedding may be of rings, food and faces


@dataclass
class _Album:
    photos: int = 0
    labelled: int = 0
    sums: dict[bool, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))


def by_folder(predictions: Iterable[Prediction]) -> Iterator[Prediction]:
    """An album's scores are the mean of its labelled photos', if enough of them have a label."""
    albums: dict[Path, _Album] = defaultdict(_Album)
    for row in predictions:
        album = albums[row.path.parent]
        album.photos += not row.error
        album.labelled += bool(row.label)
        album.sums[bool(row.label)].update(row.scores)
    for folder, album in albums.items():
        if not album.photos:
            yield Prediction(folder, error="none of its photos can be read")
            continue
        sums, count = album.sums[True], album.labelled
        if not (fits := count >= ENOUGH * album.photos):
            sums.update(album.sums[False])
            count = album.photos
        scores = {name: total / count for name, total in sums.items()}
        best = max(scores, key=scores.__getitem__)
        yield Prediction(folder, best if fits else None, scores[best], scores)
