"""Finding the photos in files and folders."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from eventrec.errors import EventrecError, listed, reason
from eventrec.files import StrPath
from eventrec.photos.path_list import PathList
from eventrec.terminal import counted, log

MAX_PHOTOS = 10**7  # in one job
RAW_SUFFIXES = (
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".iiq", ".kdc"),
    *(".mef", ".mos", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2"),
    *(".srf", ".srw"),
)
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", ".gif"),
    *(".heic", ".heif", ".hif", ".avif", *RAW_SUFFIXES),
)
_SYSTEM_NAMES = {"@eadir", "__macosx", "$recycle.bin", "#recycle", "thumbs.db", "desktop.ini"}


@dataclass
class LeftOut:
    """What a job didn't use, for its summary."""

    skipped: dict[Path, str] = field(default_factory=dict)  # with the reason
    unsupported: Counter[str] = field(default_factory=Counter)  # files of each suffix
    unlabelled: int = 0
    unchecked: int = 0  # rows of label files that hold a model's guess
    read: set[Path] = field(default_factory=set, repr=False)  # known to decode without error

    def skip(self, path: Path, why: str) -> None:
        if path not in self.skipped:
            log.warning("Skipped %s: %s.", path, why)
            self.skipped[path] = why

    def summary(self) -> str:
        kinds = listed(f"{count:,} {suffix}" for suffix, count in self.unsupported.most_common())
        parts = (
            (len(self.skipped), "unreadable file", ""),
            (self.unsupported.total(), "file", f" of unsupported kinds ({kinds})"),
            (self.unlabelled, "photo", " with no label"),
            (self.unchecked, "row", " marked checked=no"),
        )
        return ", ".join(counted(count, noun) + rest for count, noun, rest in parts if count)


def is_photo(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def is_raw(name: str) -> bool:
    return name.lower().endswith(RAW_SUFFIXES)


def entries(folder: Path) -> list[os.DirEntry[str]]:
    """The folder's entries sorted by name, without hidden and system files."""
    with os.scandir(folder) as scan:
        shown = [e for e in scan if e.name[0] != "." and e.name.lower() not in _SYSTEM_NAMES]
    return sorted(shown, key=lambda entry: entry.name)


def walk(folder: Path, left_out: LeftOut) -> Iterator[Path]:
    """The photos at any depth, in a fixed order. Links are followed, to each folder once."""
    return map(Path, _walk(folder, left_out))


def _walk(folder: Path, left_out: LeftOut) -> Iterator[str]:
    """As strings, since making a Path takes longer than finding a file does."""
    # A link back to a folder above would bring in photos from outside this one.
    seen = set(folder.resolve().parents)

    def visit(current: Path) -> Iterator[str]:
        real = current.resolve()
        if real in seen:
            return
        seen.add(real)
        try:
            found = entries(current)
        except OSError as error:
            left_out.skip(current, reason(error))
            return
        for entry in found:
            # For a link that points at itself, `entry.is_dir` raises and `isdir` doesn't.
            is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
            if is_folder:
                yield from visit(current / entry.name)
            elif is_photo(entry.name):
                yield entry.path
            elif (suffix := os.path.splitext(entry.name)[1].lower()) != ".xmp":
                left_out.unsupported[suffix or "without a suffix"] += 1

    return visit(folder)


def as_paths(places: StrPath | Iterable[StrPath]) -> list[Path]:
    return [Path(places)] if isinstance(places, str | os.PathLike) else list(map(Path, places))


def find_photos(places: StrPath | Iterable[StrPath], left_out: LeftOut) -> PathList:
    """The photos in folders, and the named files whatever their suffix, in the given order."""
    paths = as_paths(places)
    for path in paths:
        must_exist(path)
    photos = PathList(islice(_expand_folders(paths, left_out), MAX_PHOTOS + 1))
    if len(photos) > MAX_PHOTOS:
        raise EventrecError(
            f"That is over the limit of {MAX_PHOTOS:,} photos; take a part at a time."
        )
    if not photos:
        raise no_photos(listed(map(str, paths)), left_out)
    return photos


def _expand_folders(paths: Iterable[Path], left_out: LeftOut) -> Iterator[StrPath]:
    for path in paths:
        if path.is_dir():
            yield from _walk(path, left_out)
        else:
            yield path


def must_exist(path: Path) -> None:
    if not path.exists():
        raise EventrecError(f"{path} does not exist; check the path.")


def no_photos(where: object, left_out: LeftOut) -> EventrecError:
    summary = left_out.summary()
    only = f", only {summary}" if summary else ""
    return EventrecError(
        f"There are no photos in {where}{only}; "
        "eventrec reads JPEG, PNG, TIFF, WebP, BMP, GIF, HEIC, AVIF and camera raw files."
    )
