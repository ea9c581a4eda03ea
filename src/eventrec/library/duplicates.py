"""Finding the copies in a collection."""

import os
from collections.abc import Iterable
from pathlib import Path

from eventrec.evaluation.copies import group_copies
from eventrec.files import StrPath
from eventrec.photos.find import LeftOut, find_photos


def duplicates(
    photos: StrPath | Iterable[StrPath], *, left_out: LeftOut | None = None, cache: bool = True
) -> list[list[Path]]:
    """Groups of photos that are copies: the same, or resized, cropped, mirrored or retouched."""
    left_out = left_out or LeftOut()
    # A file that is reached twice is no copy: deleting "the other" would lose it.
    by_file: dict[str, Path] = {}
    for path in find_photos(photos, left_out):
        by_file.setdefault(os.path.realpath(path), path)
    paths = list(by_file.values())
    groups = group_copies(paths, left_out, cache)
    return [[paths[index] for index in group] for group in groups if len(group) > 1]
