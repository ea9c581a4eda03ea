"""What the drivers of darktable and digiKam have in common."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from desktop import Desktop, until


class Fact(NamedTuple):
    """One thing that a catalogue shows."""

    photo: str
    field: str
    value: str


class Catalogue:
    """A new installation, in `home`, whose only photos are in `folder`."""

    database: Path

    def __init__(self, desktop: Desktop, home: Path, folder: Path):
        self.desktop, self.home, self.folder = desktop, home, folder
        home.mkdir()

    def read(self, *queries: str) -> set[Fact]:
        """Each query gives rows of a photo's name, a field and a value."""
        with closing(sqlite3.connect(self.database)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            rows = [row for query in queries for row in database.execute(query)]
        return {
            Fact(photo, field, f"{value:.6f}" if isinstance(value, float) else str(value))
            for photo, field, value in rows
            # Both programs garble IPTC text in Latin-1. Nobody would miss the garbled form.
            if value not in ("", None) and "\N{REPLACEMENT CHARACTER}" not in str(value)
        }

    def wait_for_output(self, text: str, since: int = 0) -> None:
        until(lambda: text in self.output()[since:], f"'{text}' in {self.home}/output.log")

    def output(self) -> str:
        return (self.home / "output.log").read_text(errors="replace")
