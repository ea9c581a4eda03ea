"""One event for each folder of photos."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from eventrec.model.model import Prediction
from eventrec.words.names import BACKGROUND

ENOUGH = 1 / 3  # of an album's photos; the rest of a wedding may be of rings, food and faces


@dataclass
class _Album:
    photos: int = 0
    events: Counter[str] = field(default_factory=Counter)  # its photos' labels
    sums: dict[bool, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))


def by_folder(
    predictions: Iterable[Prediction], background: str | None = BACKGROUND
) -> Iterator[Prediction]:
    """An album's scores are the mean of its labelled photos', if enough of them have an event.

    `background` is the class that stands for none, which predictions without `reject` can have.
    """
    albums: dict[Path, _Album] = defaultdict(_Album)
    for row in predictions:
        album = albums[row.path.parent]
        album.photos += not row.error
        has_event = row.label not in (None, background)
        if has_event:
            album.events[str(row.label)] += 1
        album.sums[has_event].update(row.scores)
    for folder, album in albums.items():
        if not album.photos:
            yield Prediction(folder, error="none of its photos can be read")
            continue
        sums, count = album.sums[True], album.events.total()
        fits = count >= ENOUGH * album.photos
        if not fits:
            sums.update(album.sums[False])
            count = album.photos
        scores = {name: total / count for name, total in sums.items()}
        label = max(album.events, key=scores.__getitem__) if fits else None
        yield Prediction(folder, label, scores[label] if label else max(scores.values()), scores)
