"""The gallery in which a person checks predictions, and saves the labels as CSV."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from eventrec.evaluation.report.page import inline_thumbnails, thumbnail, write_page
from eventrec.files import StrPath, atomic
from eventrec.inference.cache import stamp
from eventrec.model.model import Prediction
from eventrec.photos.prefetch import prefetched
from eventrec.terminal import printable, progress
from eventrec.words.names import BACKGROUND

INLINE = 1500  # thumbnails in the page, of about 10 kB each
_BROWSERS_SHOW = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".gif", ".avif")
NONE = -1


class Row(NamedTuple):
    path: str
    label: int
    score: float
    likeliest: tuple[int, ...]


class Gallery:
    def __init__(self, classes: Sequence[str], background: str | None = None):
        self.background = background or BACKGROUND
        events = [name for name in classes if name != background]
        self.numbers = {name: number for number, name in enumerate(events)}
        self.rows: list[Row] = []
        self.skipped: dict[Path, str] = {}

    def watch(self, predictions: Iterable[Prediction]) -> Iterator[Prediction]:
        """Yield the predictions unchanged, and record what the page shows of each."""
        for row in predictions:
            if row.error:
                self.skipped[row.path] = row.error
            else:
                top = nlargest(3, self.numbers, row.scores.__getitem__)
                label = self.numbers.get(row.label or "", NONE)
                score = row.scores[top[0]] if top else 0
                likeliest = tuple(self.numbers[name] for name in top)
                self.rows.append(Row(os.path.abspath(row.path), label, round(score, 3), likeliest))
            yield row

    def save(self, path: StrPath) -> None:
        rows = sorted(self.rows, key=_doubtful_first)
        sources = _sources(rows, Path(path))
        records = [
            (printable(row.path), row.label, row.score, row.likeliest, source)
            for row, source in zip(rows, sources, strict=True)
        ]
        listed = hashlib.sha256(repr(sorted(row.path for row in rows)).encode()).hexdigest()
        data = {
            "id": listed[:16],
            "classes": list(self.numbers),
            "background": self.background,
            "rows": records,
        }
        write_page(Path(path), "gallery.html", data=data, skipped=self.skipped)


def _doubtful_first(row: Row) -> float:
    """Labelled photos from the lowest score up, then unlabelled ones from the highest down."""
    return 2 - row.score if row.label == NONE else row.score


def _sources(rows: Sequence[Row], page: Path) -> Iterator[str]:
    """The address of each row's picture.

    The rows that a person sees first, in their class's list or in the list of all photos, get
    thumbnails inside the page. The others refer to files.
    """
    seen: Counter[int] = Counter()
    ranks = []
    for place, row in enumerate(rows):
        seen[row.label] += 1
        ranks.append(min(seen[row.label], place // 10))
    first = sorted(range(len(rows)), key=lambda place: ranks[place])[:INLINE]
    inline = inline_thumbnails(Path(rows[place].path) for place in first)
    folder = page.with_name(f"{page.stem}_files")

    def source(row: Row) -> str:
        photo = Path(row.path)
        if photo in inline:
            return inline[photo]
        if photo.suffix.lower() in _BROWSERS_SHOW or not photo.exists():
            return ""  # the page then shows the photo itself
        name = f"{hashlib.sha256(repr(stamp(photo)).encode()).hexdigest()[:24]}.jpg"
        if not (folder / name).exists():
            with atomic(folder / name) as partial:
                partial.write_bytes(thumbnail(photo))
        return f"{quote(os.fsencode(folder.name))}/{name}"

    with progress("Making the gallery", len(rows)) as advance:
        for address in prefetched(source, rows):
            yield address
            advance(1)
