"""What the library has of one file."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from eventrec.library.catalogue import Tagged
from eventrec.library.store import Library
from eventrec.library.survey import Found
from eventrec.photos.metadata.capture import Capture

_QUERY = """
SELECT (SELECT photo FROM images WHERE id = image),
    (SELECT photo FROM images WHERE id = earlier_image),
    record, local_time, utc_time, latitude, longitude, camera
FROM files WHERE folder = ? AND name = ?
"""
_TAGGED = msgspec.json.Decoder(Tagged)


class StoredFile(NamedTuple):
    path: Path
    photo: int
    earlier_photo: int | None  # that had this path before
    tagged: Tagged
    sidecars: int
    capture: Capture


def stored_file(library: Library, file: Found) -> StoredFile:
    """For a file that an `Updater` has given."""
    photo, earlier, tagged, *capture = library.db.execute(_QUERY, file.key).fetchone()
    sidecars = sum(name.lower().endswith(".xmp") for name in file.companions)
    return StoredFile(
        file.path, photo, earlier, _TAGGED.decode(tagged), sidecars, Capture(*capture)
    )
