"""What the library has of one file."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from eventrec.library.catalogue import Tagged
from eventrec.library.store import Library
from eventrec.library.survey import Found
from eventrec.photos.metadata.capture import Capture
from eventrec.photos.metadata.fields import Keyword

_QUERY = """
SELECT (SELECT photo FROM images WHERE id = image),
    (SELECT photo FROM images WHERE id = earlier_image),
    record, local_time, utc_time, latitude, longitude, camera
FROM files WHERE folder = ? AND name = ?
"""
_TAGGED = msgspec.json.Decoder(Tagged)


class StoredFile(NamedTuple):
    found: Found
    photo: int
    earlier_photo: int | None  # that had this path before
    tagged: Tagged
    capture: Capture

    @property
    def path(self) -> Path:
        return self.found.path


def stored_file(library: Library, file: Found) -> StoredFile:
    """For a file that an `Updater` has given."""
    photo, earlier, tagged, *capture = library.db.execute(_QUERY, file.key).fetchone()
    return StoredFile(file, photo, earlier, _TAGGED.decode(tagged), Capture(*capture))


def mark_checked(library: Library, files: Iterable[tuple[Found, str, list[Keyword]]]) -> None:
    """Set `Tagged.checked` for each file, unless it has been read again since it was found."""
    change = (
        "UPDATE files SET record = json_set(record, '$.checked', json(?)) "
        "WHERE folder = ? AND name = ? AND stamp = ? AND companions = ?"
    )
    rows = [(json.dumps(what), *f.key, f.stamp, f.companions_stamp) for f, *what in files]
    with library.transaction() as db:
        db.executemany(change, rows)
