"""Where the library's photos are."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from eventrec.errors import EventrecError
from eventrec.files import file_stamp
from eventrec.library.store import Library
from eventrec.photos.identity import image_digest
from eventrec.photos.metadata.capture import Capture
from eventrec.terminal import counted, log

SPARE = 500  # results to rank beyond those wanted, in case some photos have gone

# A JPEG comes before its raw file, as it is quicker to decode.
_FILES = """
SELECT folder, name, stamp, digest FROM images JOIN files ON id = image
WHERE photo = ? ORDER BY missing, raw, folder, name
"""


class Listed(NamedTuple):
    photo: int
    path: str
    capture: Capture


def locate(library: Library, photo: int) -> Path | None:
    """A file that is this photo now. It may have changed since the last scan."""
    for folder, name, stamp, digest in library.db.execute(_FILES, [photo]).fetchall():
        path = Path(_path(folder, name))
        with suppress(OSError):
            if file_stamp(path) == stamp or image_digest(path) == digest:
                return path
    return None


def last_seen(library: Library, photo: int) -> Path | None:
    """Where it is or was, unless another photo is there now."""
    if path := locate(library, photo):
        return path
    paths = (_path(*row[:2]) for row in library.db.execute(_FILES, [photo]).fetchall())
    return next((Path(path) for path in paths if not os.path.lexists(path)), None)


def on_disk[Item](
    library: Library, ranked: Iterable[tuple[int, Item]], count: int
) -> list[tuple[Path, Item]]:
    """The first of these photos that can be found, by their paths."""
    found: list[tuple[Path, Item]] = []
    passed_over = 0
    for photo, item in ranked:
        if len(found) == count:
            break
        if path := locate(library, photo):
            found.append((path, item))
        else:
            passed_over += 1
    warn_of_absent(passed_over)
    return found


def warn_of_absent(photos: int) -> None:
    if photos:
        words = "Passed over %s that the last scan saw; plug in the drive, or scan again."
        log.warning(words, counted(photos, "photo"))


def present_photos(library: Library) -> list[int]:
    """Those that had a file when their folder was last scanned, in order."""
    query = "SELECT DISTINCT photo FROM files JOIN images ON id = image WHERE NOT missing"
    return sorted(photo for (photo,) in library.db.execute(query))


def needed_photos(library: Library) -> list[int]:
    """The same, for a job that can do nothing without any."""
    if photos := present_photos(library):
        return photos
    raise EventrecError(f"The library {library.path} has no photos; run `eventrec scan PHOTOS`.")


def listing(
    library: Library, wanted: Callable[[bytes, bytes], bool] = lambda folder, name: True
) -> list[Listed]:
    """The same photos, each with one of its files. `wanted` chooses by folder and name."""
    rows = library.db.execute(
        "SELECT photo, raw, folder, name, local_time, utc_time, latitude, longitude, camera "
        "FROM files JOIN images ON id = image WHERE NOT missing"
    )
    start_of = cache(lambda folder: _path(folder, b""))
    found: dict[int, Listed] = {}
    for photo, raw, folder, name, *capture in rows.fetchall():
        if wanted(folder, name) and not (raw and photo in found):
            found[photo] = Listed(photo, start_of(folder) + os.fsdecode(name), Capture(*capture))
    return sorted(found.values())


def _path(folder: bytes, name: bytes) -> str:
    return os.fsdecode(os.path.join(folder, name))
