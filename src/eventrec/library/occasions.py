"""The list of a collection's occasions, each with its dates, event, cover photo and name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from eventrec.library.albums import ScoreTable
from eventrec.library.clocks import clocks_of
from eventrec.library.grouping import group_occasions
from eventrec.library.outlines import occasion_name, outlines
from eventrec.library.verdicts import NONE
from eventrec.model.prediction import Prediction
from eventrec.photos.metadata.capture import Capture
from eventrec.photos.metadata.read import read_captures
from eventrec.recipes.defaults import MIN_SCORE
from eventrec.words.names import BACKGROUND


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
        return occasion_name(self.event, self.start, self.end, self.cover)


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
    each = outlines(groups, local, table.scores, pooled.events, pooled.scores)
    for group, (event, score, start, end, cover) in zip(groups, each, strict=True):
        label, photos = None if event == NONE else table.classes[event], table.paths
        found.append(Occasion(label, score, start, end, photos[cover], [photos[n] for n in group]))
    return found
