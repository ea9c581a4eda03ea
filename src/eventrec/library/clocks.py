"""Puts the times of different cameras, in different time zones, on one timeline."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eventrec.photos.metadata.capture import Capture

HOUR, DAY = 3600, 24 * 3600
GAP = 5 * HOUR  # without a photo ends an occasion: longer than a pause, shorter than a night
_SAME_ZONE = 2 * DAY  # photos this close in time are taken to be in one time zone

Floats = NDArray[np.float64]


class Clocks(NamedTuple):
    """Each is (N,), in seconds since 1970, with NaN for a photo that has no time."""

    utc: Floats
    local: Floats
    has_utc: NDArray[np.bool_]  # False where `utc` is an estimate


def clocks_of(captures: Sequence[Capture]) -> Clocks:
    """A photo with only one of its two times borrows the time zone of a photo near it in time."""
    local = np.array([capture.local for capture in captures], dtype=float)
    utc = np.array([capture.utc for capture in captures], dtype=float)
    longitude = np.array([capture.longitude for capture in captures], dtype=float)
    either = np.where(np.isnan(local), utc, local)
    stated, solar = local - utc, np.round(longitude / 15) * HOUR

    def offsets(times: Floats) -> Floats:
        # One offset for each run of photos, since a change within a run would cut it in two.
        starts = _run_starts(times)
        offset = _nearest(either, stated, starts)
        return np.nan_to_num(np.where(np.isnan(offset), _nearest(either, solar, starts), offset))

    no_utc, no_local = np.isnan(utc) & ~np.isnan(local), np.isnan(local) & ~np.isnan(utc)
    has_utc = ~np.isnan(utc)
    utc[no_utc] = local[no_utc] - offsets(local[no_utc])
    local[no_local] = utc[no_local] + offsets(utc[no_local])
    return Clocks(utc, local, has_utc)


def _run_starts(times: Floats) -> Floats:
    """For each time, the first of those that lead up to it without a gap."""
    ordered = np.sort(times)
    starts = ordered[np.diff(ordered, prepend=-np.inf) > GAP]
    return starts[np.searchsorted(starts, times, side="right") - 1]


def _nearest(times: Floats, offsets: Floats, wanted: Floats) -> Floats:
    """The known offset nearest to each wanted time, or NaN if none is near."""
    known = np.flatnonzero(~np.isnan(offsets + times))
    if not len(known):
        return np.full(len(wanted), np.nan)
    nearest = known[nearest_in_time(times[known], wanted)]
    return np.where(np.abs(times[nearest] - wanted) <= _SAME_ZONE, offsets[nearest], np.nan)


def nearest_in_time(times: Floats, wanted: Floats) -> NDArray[np.intp]:
    """For each wanted time, the index of the nearest of `times`."""
    order = np.argsort(times, kind="stable")
    midpoints = (times[order[1:]] + times[order[:-1]]) / 2
    return order[np.searchsorted(midpoints, wanted)]
