"""The unlabelled photos that "none" is learned from."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from heapq import nsmallest
from pathlib import Path

from eventrec.files import StrPath, fingerprint
from eventrec.fitting.encoding import EncodedSet
from eventrec.photos.find import LeftOut, find_photos
from eventrec.terminal import counted, log

ARCHIVE_PHOTOS = 4000  # the most that are looked at
ENOUGH_PHOTOS = 100

Archive = StrPath | Iterable[StrPath] | None


def sample_archive(archive: Archive, seed: int, left_out: LeftOut) -> list[Path]:
    """A random sample that stays much the same when photos are added or folders are renamed."""
    if archive is None:
        return []

    def draw(path: Path) -> bytes:
        return hashlib.sha256(os.fsencode(f"{seed} {path.name} {_size(path)}")).digest()

    photos = find_photos(archive, left_out)
    if len(photos) > ARCHIVE_PHOTOS:
        log.info("Learning from %s of the archive's photos.", f"{ARCHIVE_PHOTOS:,}")
    return sorted(nsmallest(ARCHIVE_PHOTOS, photos, key=draw))


def _size(path: Path) -> int:
    """Cameras reuse names, so the size tells their photos apart."""
    try:
        return path.stat().st_size
    except OSError:
        return 0  # it is reported when it is read


def add_archive(archive: Sequence[Path], training: EncodedSet, left_out: LeftOut) -> None:
    """Add a row for each different photo that isn't a training photo."""
    known, before = set(training.fingerprints), len(training.rows)
    for photo in training.pipeline.encode(archive, "The archive"):
        if photo.vector is None:
            left_out.skip(archive[photo.index], str(photo.error))
        elif fingerprint(photo.digest) not in known:
            known.add(fingerprint(photo.digest))
            training.rows.append(photo.vector, photo.widths)
    added = len(training.rows) - before
    if added < ENOUGH_PHOTOS:
        words = "The archive has only %s besides the training photos; a few hundred teach more."
        log.warning(words, counted(added, "photo"))
