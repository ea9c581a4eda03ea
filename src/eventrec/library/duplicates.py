"""Finding the copies in a collection."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from eventrec.evaluation.copies import group_copies
from eventrec.files import StrPath
from eventrec.photos.find import LeftOut, find_photos


def duplicates(
    photos: StrPath | Iterable[StrPath], *, left_out: LeftOut | None = None, cache: bool = True
) -> list[list[Path]]:
    """Groups of photos that are copies: the same, or resized, cropped, mirrored or retouched."""
    left_out = left_out or LeftOut()
    # A file with several names is no copy: deleting "the other" would lose it or free nothing.
    by_file: dict[object, Path] = {}
    for path in find_photos(photos, left_out):
        file = _file_behind(path)
        if file not in by_file or (os.path.islink(by_file[file]) and not os.path.islink(path)):
            by_file[file] = path
    paths = list(by_file.values())
    groups = group_copies(paths, left_out, cache)
    return [[paths[index] for index in group] for group in groups if len(group) > 1]


def _file_behind(path: Path) -> object:
    """A value that all names of one file share, whether they are hard or symbolic links."""
    with suppress(OSError):  # it is reported when it is read
        status = path.stat()
        # Some shares give every file the same number, so trust it only for a file with links.
        if status.st_nlink > 1 and status.st_ino:
            return status.st_dev, status.st_ino
    return os.path.realpath(path)
