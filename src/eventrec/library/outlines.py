"""An occasion's event, dates, cover photo and name, from its photos' scores and times."""

import os
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eventrec.files import StrPath
from eventrec.library.clocks import HOUR, Floats
from eventrec.library.verdicts import NONE

_EPOCH = datetime(1970, 1, 1)
_NIGHT = timedelta(seconds=6 * HOUR)  # a party that ends before this hour has the evening's date


class Outline(NamedTuple):
    event: int  # a column of the scores, or NONE
    score: float | None
    start: datetime | None
    end: datetime | None
    cover: int  # a row of the scores


def outlines(
    groups: Sequence[Sequence[int]],
    local_times: Floats,
    scores: NDArray[np.float32],
    events: NDArray[np.intp],
    group_scores: Floats,
) -> Iterator[Outline]:
    """The last two are from `pool`. A photo with no time has NaN."""
    for group, event, pooled in zip(groups, events.tolist(), group_scores, strict=True):
        rows = np.array(group)
        start, end = _span(local_times[rows])
        if event == NONE:
            yield Outline(NONE, None, start, end, group[len(group) // 2])
        else:
            yield Outline(
                event, float(pooled[event]), start, end, group[scores[rows, event].argmax()]
            )


def occasion_name(
    event: str | None, start: datetime | None, end: datetime | None, cover: StrPath
) -> str:
    """Such as "Birthday, 14 May 2019". The folder's name stands in for a date."""
    folder = os.path.basename(os.path.dirname(os.path.abspath(cover)))
    when = _dates(start, end) if start and end else folder
    title = (event or "").replace("_", " ")
    if not title or title.casefold() == when.replace("_", " ").casefold():
        return when
    return f"{title[:1].upper()}{title[1:]}, {when}"


def _span(times: Floats) -> tuple[datetime | None, datetime | None]:
    if np.isnan(times[0]):
        return None, None
    return _EPOCH + timedelta(seconds=times.min()), _EPOCH + timedelta(seconds=times.max())


def _dates(start: datetime, end: datetime) -> str:
    first, last = start.date(), max(start, end - _NIGHT).date()
    ending = f"{last.day} {last:%B} {last.year}"
    if first == last:
        return ending
    month = "" if (first.year, first.month) == (last.year, last.month) else f" {first:%B}"
    year = "" if first.year == last.year else f" {first.year}"
    return f"{first.day}{month}{year} to {ending}"
