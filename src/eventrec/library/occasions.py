"""The list of a collection's occasions, each with its dates, event, cover photo and name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from eventrec.library.albums import ScoreTable
from eventrec.library.clocks import HOUR, Floats, clocks_of
from eventrec.library.grouping import group_occasions
from eventrec.library.pooling import NONE
from eventrec.model.model import Prediction
from eventrec.photos.metadata.capture import Capture
from eventrec.photos.metadata.read import read_captures
from eventrec.recipes.recipe import MIN_SCORE
from eventrec.words.names import BACKGROUND

_EPOCH = datetime(1970, 1, 1)
_NIGHT = timedelta(seconds=6 * HOUR)  # a party that ends before this hour has the evening's date


@dataclass(frozen=True)
class Occasion:
    event: str | None
    score: float | None  # the mean score of the photos that show the event
    start: datetime | None  # in local time; None if its photos have no times
    end: datetime | None
    cover: Path  # the photo that shows the event best, or else the middle one
    photos: list[Path] = field(repr=False)  # in order of time

    @property
    def size(self) -> int:
        return len(self.photos)

    @property
    def name(self) -> str:
        """Such as "Birthday, 14 May 2019". The folder's name stands in for a date."""
        if self.start and self.end:
            when = _dates(self.start, self.end)
        else:
            when = self.cover.absolute().parent.name
        title = (self.event or "").replace("_", " ")
        if not title or title.casefold() == when.replace("_", " ").casefold():
            return when
        return f"{title[:1].upper()}{title[1:]}, {when}"


def occasions(
    predictions: Iterable[Prediction],
    background: str | None = BACKGROUND,
    *,
    min_score: float = MIN_SCORE,
    captures: Sequence[Capture] | None = None,
) -> list[Occasion]:
    """The occasions in order of time, without the photos that can't be read.

    The arguments are those of `by_occasion`.
    """
    table = ScoreTable.of(predictions)
    if captures is None:
        captures = read_captures(table.paths)
    readable = table.readable.tolist()
    everything = group_occasions(table.paths, captures)
    groups = [kept for group in everything if (kept := [n for n in group if readable[n]])]
    pooled = table.pool(groups, background, min_score)
    local = clocks_of(captures).local

    found = []
    for group, event, scores in zip(groups, pooled.events, pooled.scores, strict=True):
        photos = [table.paths[photo] for photo in group]
        start, end = _span(local[group]) if captures[group[0]].has_time else (None, None)
        if event == NONE:
            found.append(Occasion(None, None, start, end, photos[len(photos) // 2], photos))
        else:
            cover = photos[table.scores[group, event].argmax()]
            label, score = table.classes[event], float(scores[event])
            found.append(Occasion(label, score, start, end, cover, photos))
    return found


def _span(times: Floats) -> tuple[datetime, datetime]:
    return _EPOCH + timedelta(seconds=times.min()), _EPOCH + timedelta(seconds=times.max())


def _dates(start: datetime, end: datetime) -> str:
    first, last = start.date(), max(start, end - _NIGHT).date()
    ending = f"{last.day} {last:%B} {last.year}"
    if first == last:
        return ending
    month = "" if (first.year, first.month) == (last.year, last.month) else f" {first:%B}"
    year = "" if first.year == last.year else f" {first.year}"
    return f"{first.day}{month}{year} to {ending}"
