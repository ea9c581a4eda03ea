"""Bringing new and changed files into the library."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec

from eventrec.errors import reason
from eventrec.files import StrPath
from eventrec.library import catalogue
from eventrec.library.answers import Statement
from eventrec.library.catalogue import Catalogue, Keywords, Tagged, read_tagged
from eventrec.library.history import record
from eventrec.library.images import image_of, join_raw_and_jpeg, photos_of
from eventrec.library.store import Library
from eventrec.library.survey import Found, Survey
from eventrec.photos.find import LeftOut, is_raw
from eventrec.photos.identity import image_digest
from eventrec.photos.metadata.embedded import read_blocks
from eventrec.photos.metadata.read import Metadata, metadata_in, read_companions, with_companions
from eventrec.photos.prefetch import prefetched
from eventrec.terminal import counted, log, progress

CHUNK = 256  # files in a transaction, and so the most that a killed job reads again
SMALL = 100_000  # bytes in a photo


class _Inside(Metadata, frozen=True, omit_defaults=True):
    tagged: Tagged = Tagged()


class _Reading(NamedTuple):
    digest: str
    inside: _Inside
    metadata: Metadata
    tagged: Tagged


def read_files(library: Library, paths: Sequence[StrPath], left_out: LeftOut) -> list[Found]:
    """Add or update these files, apart from their vectors. Gives those that can be read."""
    updater, files = Updater(library, left_out), []
    with progress("Reading photos", len(paths)) as advance:
        for chunk in in_chunks(Survey(library, left_out).files(paths)):
            files += updater.update(chunk)
            advance(len(chunk))
    updater.report()
    return files


def add_files(library: Library, paths: Sequence[Path], left_out: LeftOut) -> dict[Path, int]:
    """As `read_files`, but gives the photo that each is."""
    files = read_files(library, paths, left_out)
    photos = photos_of(library, (file.image for file in files))
    return {file.path: photo for file, photo in zip(files, photos, strict=True)}


def in_chunks(files: Iterable[Found], size: int = CHUNK) -> Iterator[list[Found]]:
    rest = iter(files)
    while chunk := list(islice(rest, size)):
        yield chunk


class Updater:
    def __init__(self, library: Library, left_out: LeftOut):
        self._library, self._left_out = library, left_out
        self._catalogue = Catalogue(library)
        self.new = self.changed = self.corrected = 0  # files

    def update(self, files: Sequence[Found]) -> list[Found]:
        """Store those that have changed. Gives all that could be read, each with its image."""
        stale = [file for file in files if not file.image]
        if not stale:
            return list(files)
        jobs = [(file, self._recall(file)) for file in stale]
        # Threads only get in each other's way unless there is much to read and hash.
        to_hash = sum(file.size for file, recalled in jobs if not recalled)
        readings = list((prefetched if to_hash > SMALL * len(jobs) else map)(_read, jobs))
        images = {}
        with self._library.transaction():
            corrections: list[Statement] = []
            for file, reading in zip(stale, readings, strict=True):
                if isinstance(reading, OSError):
                    self._left_out.skip(file.path, reason(reading))
                else:
                    images[file.key] = self._store(file, reading, corrections)
            record(self._library, catalogue.SOURCE, corrections)
        self.corrected += len({statement.photo for statement in corrections})
        updated = (file._replace(image=file.image or images.get(file.key, 0)) for file in files)
        return [file for file in updated if file.image]

    def report(self) -> None:
        if self.corrected:
            words = "Took the keywords removed from %s in a catalogue as answers."
            log.info(words, counted(self.corrected, "photo"))

    def _recall(self, file: Found) -> tuple[str, _Inside] | None:
        """What was read from the same file before, perhaps in a folder of another name."""
        row = self._library.db.execute(
            "SELECT digest, inside FROM files JOIN images ON id = image "
            "WHERE stamp = ? AND name = ?",
            (file.stamp, file.key[1]),
        ).fetchone()
        return (row[0], msgspec.json.decode(row[1], type=_Inside)) if row else None

    def _store(self, file: Found, reading: _Reading, corrections: list[Statement]) -> int:
        db, capture = self._library.db, reading.metadata.capture
        image = image_of(self._library, reading.digest, reading.inside.orientation)
        here = "SELECT image, earlier_image FROM files WHERE folder = ? AND name = ?"
        before, earlier = db.execute(here, file.key).fetchone() or (None, None)
        self.new += before is None
        self.changed += before is not None
        if before in (None, image):
            now = Keywords(reading.metadata.keywords, reading.tagged, len(file.companions))
            corrections += self._catalogue.notice(file.key, image, now)
        else:  # another photo had this name, and the sidecar may be that photo's
            earlier = before
        db.execute(
            "REPLACE INTO files VALUES (?, ?, ?, ?, 0, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *(*file.key, image, earlier, is_raw(file.name)),
                *(file.stamp, file.companions_stamp, _json(reading.inside)),
                *(capture.local, capture.utc, capture.latitude, capture.longitude, capture.camera),
                *(_json(reading.metadata.keywords), _json(reading.tagged)),
            ),
        )
        written = [(image, name) for name in reading.tagged.ours_alone]
        db.executemany("INSERT OR IGNORE INTO written VALUES (?, ?)", written)
        if before != image:
            self._mark_moved(image, file)
            join_raw_and_jpeg(self._library, file)
        return image

    def _mark_moved(self, image: int, file: Found) -> None:
        """A few of the image's other files: a blank picture may have thousands."""
        db = self._library.db
        others = "SELECT folder, name FROM files WHERE image = ? AND NOT missing LIMIT 10"
        for key in db.execute(others, [image]).fetchall():
            if key != file.key and not os.path.exists(os.path.join(*key)):
                db.execute("UPDATE files SET missing = 1 WHERE folder = ? AND name = ?", key)


def _read(job: tuple[Found, tuple[str, _Inside] | None]) -> _Reading | OSError:
    file, recalled = job
    path = file.path
    try:
        digest, inside = recalled or (image_digest(path), _read_inside(path))
    except OSError as error:
        return error
    beside = read_companions(path, file.companions)
    metadata = with_companions(inside, path, beside)
    tagged = read_tagged(file.name, beside.sidecars).with_embedded(inside.tagged)
    return _Reading(digest, inside, metadata, tagged)


def _read_inside(photo: Path) -> _Inside:
    blocks = read_blocks(photo)
    found = metadata_in(blocks)
    tagged = read_tagged("", blocks.packets)
    return _Inside(found.capture, found.keywords, found.orientation, tagged)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
