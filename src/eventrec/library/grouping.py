"""Groups photos into occasions, by when and where they were taken."""

import math
import os
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from eventrec.library.clocks import GAP, Clocks, Floats, clocks_of, nearest_in_time
from eventrec.photos.metadata.capture import Capture

FAR = 30  # kilometres between two places
_EARTH_RADIUS = 6371
# The names that scanners and photo labs write as the camera, with the time of scanning.
_SCANNER = re.compile(r"scan|perfection|fastfoto|opticfilm|noritsu|frontier|sp-?\d000", re.I)

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def group_occasions(paths: Sequence[str | Path], captures: Sequence[Capture]) -> list[list[int]]:
    """Each occasion's photos, as indices in order of time. It reads no file.

    The occasions are in order of time too. Photos without a time come last, a group to a folder.
    """
    if len(paths) != len(captures):
        raise ValueError(f"There are {len(paths)} photos but {len(captures)} captures.")
    clocks = clocks_of(captures)
    untimed = np.isnan(clocks.utc)
    timed = np.flatnonzero(~untimed)
    order = timed[np.argsort(clocks.utc[timed], kind="stable")]
    points = _points(captures)
    groups = []
    if len(order):
        starts = np.flatnonzero(np.diff(clocks.utc[order], prepend=-np.inf) > GAP)
        parts = _places(order, starts, points, clocks.utc, captures)
        doubtful = _doubtful(order, starts, clocks, paths, captures) & np.isnan(points[order, 0])
        parts[doubtful] = -1 - _folders(paths, order[doubtful])
        groups = _cut_at_gaps(order, parts, clocks.utc)
    return groups + _by_folder(paths, np.flatnonzero(untimed))


def group_folders(paths: Sequence[str | Path]) -> list[list[int]]:
    """Each folder's photos, as indices, in the order given."""
    return _by_folder(paths, np.arange(len(paths)))


def _by_folder(paths: Sequence[str | Path], photos: Indices) -> list[list[int]]:
    groups: dict[int, list[int]] = {}
    for photo, folder in zip(photos.tolist(), _folders(paths, photos).tolist(), strict=True):
        groups.setdefault(folder, []).append(photo)
    return list(groups.values())


def _folders(paths: Sequence[str | Path], photos: Indices) -> Indices:
    """A number for each photo's folder."""
    numbers: dict[str, int] = {}
    folders = (str(paths[photo]).rpartition(os.sep)[0] for photo in photos.tolist())
    return np.array([numbers.setdefault(folder, len(numbers)) for folder in folders], np.intp)


def _cut_at_gaps(order: Indices, parts: Indices, times: Floats) -> list[list[int]]:
    """Cut each part on its own, so that photos from elsewhere don't bridge its gaps."""
    by_part = np.argsort(parts, kind="stable")
    photos = order[by_part]
    cuts = (np.diff(parts[by_part]) != 0) | (np.diff(times[photos]) > GAP)
    bounds = [0, *(np.flatnonzero(cuts) + 1).tolist(), len(photos)]
    listed = photos.tolist()
    groups = [listed[start:end] for start, end in pairwise(bounds)]
    return [groups[number] for number in np.argsort(by_part[bounds[:-1]]).tolist()]


def _doubtful(
    order: Indices,
    starts: Indices,
    clocks: Clocks,
    paths: Sequence[str | Path],
    captures: Sequence[Capture],
) -> Mask:
    """Which of `order` may share their date with unrelated photos. A run begins at each start."""
    sizes = np.diff(starts, append=len(order))
    first, last = order[starts], order[starts + sizes - 1]
    one_time = np.repeat(clocks.utc[first] == clocks.utc[last], sizes)

    # A clock that lost its battery starts again on 1 January. A New Year's party starts before.
    began, ended = (clocks.local[n].astype("datetime64[s]") for n in (first, last))
    day = began.astype("datetime64[D]")
    reset = np.repeat(day == day.astype("datetime64[Y]"), sizes) & ~clocks.has_utc[order]

    cameras = [captures[photo].camera for photo in order.tolist()]
    scanners = set(filter(_SCANNER.search, set(cameras)))
    scanned = np.array([camera in scanners for camera in cameras])
    # A scanner that gives no name fills one folder after another, within a day.
    nameless = np.array([not camera for camera in cameras]) & ~clocks.has_utc[order]
    nameless &= np.repeat((day == ended.astype("datetime64[D]")) & (sizes > 1), sizes)
    runs = np.repeat(np.arange(len(starts)), sizes)
    scanned[nameless] = _in_turn(runs[nameless], _folders(paths, order[nameless]))
    doubtful: Mask = one_time | reset | scanned
    return doubtful


def _in_turn(runs: Indices, folders: Indices) -> Mask:
    """For each photo, whether its run has several folders and never goes back to an earlier one."""
    enters = (np.diff(runs, prepend=-1) != 0) | (np.diff(folders, prepend=-1) != 0)
    visits = np.stack([runs[enters], folders[enters]], axis=1)
    count = np.bincount(visits[:, 0])
    different = np.bincount(np.unique(visits, axis=0)[:, 0])
    in_turn: Mask = (count > 1) & (count == different)
    return in_turn[runs]


def _points(captures: Sequence[Capture]) -> Floats:
    """(N, 3), in kilometres from the centre of the Earth; NaN for a photo with no place."""
    latitude = np.radians(np.array([capture.latitude for capture in captures], dtype=float))
    longitude = np.radians(np.array([capture.longitude for capture in captures], dtype=float))
    ring = np.cos(latitude)
    axes = (ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude))
    return np.asarray(_EARTH_RADIUS * np.stack(axes, axis=1))


def _places(
    order: Indices, starts: Indices, points: Floats, times: Floats, captures: Sequence[Capture]
) -> Indices:
    """For each of `order`, a number that tells apart the places of its run."""
    places = np.zeros(len(order), np.intp)
    extent = np.fmax.reduceat(points[order], starts) - np.fmin.reduceat(points[order], starts)
    spread_out = np.linalg.norm(extent, axis=1) > FAR
    ends = np.append(starts[1:], len(order))
    for start, end in zip(starts[spread_out], ends[spread_out], strict=True):
        run = order[start:end]
        places[start:end] = _places_in_run(points[run], times[run], [captures[n] for n in run])
    return places


def _places_in_run(points: Floats, times: Floats, captures: Sequence[Capture]) -> Indices:
    """A photo with no place is where the nearest photo in time is, of its own camera if it can."""
    located = ~np.isnan(points[:, 0])
    places = np.zeros(len(points), np.intp)
    places[located] = _follow(points[located].tolist())
    if located.all():
        return places
    cameras = np.array([capture.camera for capture in captures])
    for camera in set(cameras[~located].tolist()):
        own = cameras == camera
        known = own & located if (own & located).any() else located
        lacking = own & ~located
        places[lacking] = places[known][nearest_in_time(times[known], times[lacking])]
    return places


def _follow(points: list[list[float]]) -> list[int]:
    """Number the places. Each moves with its latest photo, so that a long walk stays one."""
    latest: list[list[float]] = []
    places = []
    for point in points:
        for place in reversed(range(len(latest))):
            if math.dist(point, latest[place]) <= FAR:
                latest[place] = point
                break
        else:
            place = len(latest)
            latest.append(point)
        places.append(place)
    return places
