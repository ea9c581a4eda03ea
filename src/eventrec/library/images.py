"""Which photo a file is.

An image is the picture data of a file, whatever its name and metadata. A photo is one image, or
a raw image with its JPEG, and has the number of the earliest.
"""

import json
import os
from collections.abc import Iterable

from eventrec.library.store import Library
from eventrec.library.survey import Found
from eventrec.photos.find import is_raw

_FROM_CAMERAS = (b".jpg", b".jpeg", b".heic", b".heif", b".hif")
_SAME_MOMENT = 2  # seconds
_ALL_OF_A_STEM = """
SELECT name, raw, photo, local_time FROM files JOIN images ON id = image
WHERE folder = ? AND name > ? AND name < ? AND NOT missing
"""


def image_of(library: Library, digest: str, orientation: int | None = None) -> int:
    """The number of the image with this digest, which is added if it is new."""
    db = library.db
    query = "SELECT id, photo, orientation FROM images WHERE digest = ?"
    if row := db.execute(query, [digest]).fetchone():
        image, photo, before = row
        if orientation not in (None, before):  # the network saw it another way up
            db.execute("UPDATE images SET orientation = ? WHERE id = ?", (orientation, image))
            drop_vectors(library, photo)
        return int(image)
    add = "INSERT INTO images (digest, orientation) VALUES (?, ?)"
    added = db.execute(add, (digest, orientation)).lastrowid
    assert added is not None
    db.execute("UPDATE images SET photo = id WHERE id = ?", [added])
    return added


def photo_with(library: Library, digest: str) -> int | None:
    row = library.db.execute("SELECT photo FROM images WHERE digest = ?", [digest]).fetchone()
    return row[0] if row else None


def photos_of(library: Library, images: Iterable[int]) -> list[int]:
    query = "SELECT photo FROM json_each(?) JOIN images ON images.id = value ORDER BY key"
    return [photo for (photo,) in library.db.execute(query, [json.dumps(list(images))])]


def digests_of(library: Library, photo: int) -> list[str]:
    query = "SELECT digest FROM images WHERE photo = ? ORDER BY id"
    return [digest for (digest,) in library.db.execute(query, [photo])]


def join(library: Library, photos: Iterable[int]) -> int:
    """Make them one photo, and give its number."""
    first, *others = sorted(set(photos))
    for other in others:
        library.db.execute("UPDATE images SET photo = ? WHERE photo = ?", (first, other))
        library.db.execute(
            "UPDATE OR IGNORE vectors SET photo = ? "
            "WHERE space IN (SELECT id FROM spaces) AND photo = ?",
            (first, other),
        )
        drop_vectors(library, other)
    return first


def drop_vectors(library: Library, photo: int) -> None:
    query = "DELETE FROM vectors WHERE space IN (SELECT id FROM spaces) AND photo = ?"
    library.db.execute(query, [photo])


def join_raw_and_jpeg(library: Library, file: Found) -> None:
    """Two such files with one stem are one photo, unless their capture times differ."""
    folder, name = file.key
    stem = os.path.splitext(name)[0]
    rows = library.db.execute(_ALL_OF_A_STEM, (folder, stem + b".", stem + b"/")).fetchall()
    usable = {
        other: (raw, photo, time)
        for other, raw, photo, time in rows
        if os.path.splitext(other)[0] == stem and (raw or other.lower().endswith(_FROM_CAMERAS))
    }
    if name not in usable:
        return
    _, photo, time = usable[name]
    for other_name, (raw, other, other_time) in usable.items():
        if raw == is_raw(file.name) or not os.path.exists(os.path.join(folder, other_name)):
            continue
        if time is not None and other_time is not None:
            same = abs(time - other_time) <= _SAME_MOMENT
        else:  # a file that has replaced one of a pair may be any photo
            same = len(digests_of(library, photo) + digests_of(library, other)) == 2
        if same:
            photo = join(library, [photo, other])
