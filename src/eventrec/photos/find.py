"""Finding the photos in files and folders."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from eventrec.errors import EventrecError, listed
from eventrec.files import StrPath
from eventrec.photos.left_out import LeftOut as LeftOut
from eventrec.photos.path_list import PathList
from eventrec.photos.walk import Walk, is_hidden, leads_somewhere

MAX_PHOTOS = 10**7  # in one job
RAW_SUFFIXES = (
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".iiq", ".kdc"),
    *(".mef", ".mos", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2"),
    *(".srf", ".srw"),
)
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", ".gif"),
    *(".heic", ".heif", ".hif", ".avif", ".jxl", ".mpo", *RAW_SUFFIXES),
)


def is_photo(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def is_raw(name: str) -> bool:
    return name.lower().endswith(RAW_SUFFIXES)


def is_sidecar(name: str) -> bool:
    return name.lower().endswith(".xmp")


def entries(folder: Path) -> list[os.DirEntry[str]]:
    """The folder's entries sorted by name, without hidden and system files."""
    with os.scandir(folder) as scan:
        return sorted((e for e in scan if not is_hidden(e.name)), key=lambda entry: entry.name)


def walk(folder: Path, left_out: LeftOut) -> Iterator[Path]:
    """The photos at any depth, in a fixed order. Links are followed, to each folder once."""
    return map(Path, _photos([folder], left_out))


def as_paths(places: StrPath | Iterable[StrPath]) -> list[Path]:
    return [Path(places)] if isinstance(places, str | os.PathLike) else list(map(Path, places))


def find_photos(places: StrPath | Iterable[StrPath], left_out: LeftOut) -> PathList:
    """The photos in folders, and the named files whatever their suffix, in the given order."""
    paths = as_paths(places)
    photos = PathList(islice(_photos(paths, left_out), MAX_PHOTOS + 1))
    if len(photos) > MAX_PHOTOS:
        raise EventrecError(
            f"That is over the limit of {MAX_PHOTOS:,} photos; take a part at a time."
        )
    if not photos:
        raise no_photos(listed(map(str, paths)), left_out)
    return photos


def find_sidecars(places: StrPath | Iterable[StrPath], left_out: LeftOut) -> Iterator[Path]:
    """The XMP files in the folders that `find_photos` would enter, and those that are named."""
    paths = [p for p in as_paths(places) if is_sidecar(p.name) or os.path.isdir(p)]
    return map(Path, _expand_folders(paths, is_sidecar, left_out))


def _photos(paths: list[Path], left_out: LeftOut) -> Iterator[StrPath]:
    def wanted(name: str) -> bool:
        if is_photo(name):
            return True
        if not is_sidecar(name):
            left_out.unsupported[os.path.splitext(name)[1].lower() or "without a suffix"] += 1
        return False

    return _expand_folders(paths, wanted, left_out)


def _expand_folders(
    paths: list[Path], wanted: Callable[[str], bool], left_out: LeftOut
) -> Iterator[StrPath]:
    """The wanted files of each folder, and the named files."""
    # A pattern such as archive/* names the broken links too, and they mustn't stop the job.
    paths = [p for p in paths if not os.path.islink(p) or leads_somewhere(p, left_out)]
    for path in paths:
        must_exist(path)
    folders = dict.fromkeys(path for path in paths if path.is_dir())
    through = Walk(list(folders), wanted, left_out)
    for path in paths:
        if path in folders:
            yield from through.files(path)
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
        "eventrec reads JPEG, PNG, TIFF, WebP, BMP, GIF, HEIC, AVIF, JPEG XL and camera raw files."
    )
