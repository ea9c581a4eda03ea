"""Photos with whatever labels they have, for a job that needs none."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from eventrec.errors import EventrecError
from eventrec.files import StrPath
from eventrec.photos.find import LeftOut, as_paths, find_photos
from eventrec.photos.label_file import FILE_SUFFIXES, SPLITS, Entry
from eventrec.photos.labelled import folder_entries, read_entries


def find_with_labels(places: StrPath | Iterable[StrPath], left_out: LeftOut) -> list[Entry]:
    """As `find_photos`, with the label and split that each has if its folder is a labelled set.

    A label file on its own stands for its photos.
    """
    given = as_paths(places)
    if len(given) == 1 and given[0].is_file() and given[0].suffix.lower() in FILE_SUFFIXES:
        return read_entries(given[0], left_out)
    paths = list(find_photos(given, left_out))
    inside: dict[Path, list[Path]] = {folder: [] for folder in given if folder.is_dir()}
    folder_of = {
        parent: next((f for f in (parent, *parent.parents) if f in inside), None)
        for parent in {path.parent for path in paths}
    }
    for path in paths:
        if folder := folder_of[path.parent]:
            inside[folder].append(path)
    known: dict[Path, Entry] = {}
    for folder, own in inside.items():
        split = SPLITS.get(folder.absolute().name.lower())
        with suppress(EventrecError):  # its layout is unclear, so its photos have no labels
            for entry in folder_entries(folder, own, LeftOut(), warn=False):
                known[entry.path] = Entry(entry.path, entry.label, entry.split or split)
    return [known.get(path) or Entry(path, None) for path in paths]
