"""The gallery of predictions: a page to look at and to send."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from eventrec.evaluation.report.page import inline_thumbnails, thumbnail, write_page
from eventrec.files import StrPath, atomic
from eventrec.inference.cache import stamp
from eventrec.model.prediction import Prediction
from eventrec.photos.prefetch import prefetched
from eventrec.terminal import printable, progress

INLINE = 1500  # thumbnails in the page, of about 10 kB each
_BROWSERS_SHOW = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".gif", ".avif")
NONE = -1


class Row(NamedTuple):
    path: str
    label: int
    event: int  # the one that `score` is of: the label, or else the likeliest
    score: float


class Gallery:
    """`raw` says that the scores are the classifier's own, as does any score outside 0 to 1."""

    def __init__(self, classes: Sequence[str], background: str | None = None, *, raw: bool = False):
        events = [name for name in classes if name != background]
        self.numbers = {name: number for number, name in enumerate(events)}
        self.raw = raw
        self.rows: list[Row] = []
        self.skipped: dict[str, str] = {}

    def watch(self, predictions: Iterable[Prediction]) -> Iterator[Prediction]:
        """Yield the predictions unchanged, and record what the page shows of each."""
        for row in predictions:
            if row.error:
                self.skipped[os.path.abspath(row.path)] = row.error
            else:
                self.rows.append(self._row(row))
            yield row

    def save(self, path: StrPath) -> None:
        page, rows = Path(os.path.abspath(path)), sorted(self.rows, key=_doubtful_first)
        top = _shared_folder([*(row.path for row in rows), *self.skipped])
        sources = list(_sources(rows, page, top))
        records = [
            (_name(row.path, top), row.label, row.event, round(row.score, 3), source)
            for row, source in zip(rows, sources, strict=True)
        ]
        raw = self.raw or any(not 0 <= round(row.score, 3) <= 1 for row in rows)
        data = {
            "events": [printable(name) for name in self.numbers],
            "raw": raw,
            "folder": _address(top, page) if None in sources else None,
            "rows": records,
        }
        skipped = {_name(file, top): why for file, why in self.skipped.items()}
        write_page(page, "gallery.html", data=data, skipped=skipped)

    def _row(self, prediction: Prediction) -> Row:
        path, scores = os.path.abspath(prediction.path), prediction.scores
        if prediction.label in self.numbers:
            label = self.numbers[prediction.label]
            return Row(path, label, label, scores[prediction.label])
        likeliest = max(self.numbers, key=scores.__getitem__, default="")
        return Row(path, NONE, self.numbers.get(likeliest, NONE), scores.get(likeliest, 0))


def _doubtful_first(row: Row) -> tuple[bool, float]:
    """Labelled photos from the lowest score up, then unlabelled ones from the highest down."""
    return (True, -row.score) if row.label == NONE else (False, row.score)


def _shared_folder(paths: Sequence[str]) -> str:
    """The deepest folder that holds them all, with its final slash."""
    try:
        folder = os.path.commonpath([*{os.path.dirname(path) for path in paths}])
    except ValueError:  # there are none, or they are on different drives
        return ""
    return os.path.join(folder, "")


def _name(path: str, top: str) -> str:
    """The page names no folder that all of its photos share."""
    return printable(path.removeprefix(top).replace(os.sep, "/"))


def _address(path: str, page: Path) -> str:
    """Relative to the page, so that it leaves out the folders above both."""
    try:
        return quote(os.fsencode(os.path.relpath(path, page.parent).replace(os.sep, "/")))
    except ValueError:  # they are on different drives
        return Path(path).as_uri()


def _sources(rows: Sequence[Row], page: Path, top: str) -> Iterator[str | None]:
    """The address of each row's picture: empty if it has none, None if its name leads to it.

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

    def source(row: Row) -> str | None:
        photo = Path(row.path)
        if photo in inline:
            return inline[photo]
        if top and photo.suffix.lower() in _BROWSERS_SHOW and printable(row.path) == row.path:
            return None
        if not photo.exists():
            return ""
        small = folder / f"{hashlib.sha256(repr(stamp(photo)).encode()).hexdigest()[:24]}.jpg"
        if not small.exists():
            with atomic(small) as partial:
                partial.write_bytes(thumbnail(photo))
        return _address(str(small), page)

    with progress("Making the gallery", len(rows)) as advance:
        for address in prefetched(source, rows):
            yield address
            advance(1)
