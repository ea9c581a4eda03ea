"""`scan --forget`: dropping folders from the library."""

from collections.abc import Iterable

from eventrec.errors import EventrecError
from eventrec.files import StrPath
from eventrec.library.store import opened
from eventrec.library.survey import UNDER, file_key, under
from eventrec.photos.find import as_paths


def forget(photos: StrPath | Iterable[StrPath], *, library: StrPath | None = None) -> int:
    """Drop these folders and files, which need not exist, and give the number of files.

    People's answers stay, and hold again if the photos are scanned again.
    """
    dropped = 0
    with opened(library, "write") as store, store.transaction() as db:
        db.execute("CREATE TEMP TABLE affected (photo INTEGER PRIMARY KEY)")
        for path in as_paths(photos):
            chosen, values = f"{UNDER} OR (folder = ? AND name = ?)", under(path) + file_key(path)
            db.execute(
                "INSERT OR IGNORE INTO affected "
                f"SELECT photo FROM files JOIN images ON id = image WHERE {chosen}",
                values,
            )
            count = db.execute(f"DELETE FROM files WHERE {chosen}", values).rowcount
            if not (count or dropped):
                raise EventrecError(f"The library has no photo in {path}; check the path.")
            dropped += count
        db.execute(
            "DELETE FROM vectors WHERE space IN (SELECT id FROM spaces) AND photo IN "
            "(SELECT photo FROM affected EXCEPT SELECT photo FROM files JOIN images ON id = image)"
        )
    return dropped
