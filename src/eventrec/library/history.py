"""The library's record of statements. Each belongs to an action, which can be undone."""

import json
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from eventrec.errors import UsageError
from eventrec.library.answers import Answers, Statement
from eventrec.library.store import Library
from eventrec.terminal import printable
from eventrec.words.lists import Described

# A statement is stored with an image, so that it holds when that joins another photo.
_STATEMENTS = """
SELECT kind, photo, event, list FROM statements
JOIN actions ON actions.id = action LEFT JOIN images ON images.id = image
WHERE {} ORDER BY statements.id
"""


class Action(NamedTuple):
    number: int
    time: datetime
    source: str
    photos: int
    undone: bool


def record(library: Library, source: str, statements: Sequence[Statement]) -> int | None:
    """Store them as one action, and give its number. Without statements there is no action."""
    if not statements:
        return None
    with library.transaction() as db:

        @cache
        def list_of(texts: tuple[str, ...]) -> int:
            db.execute("INSERT OR IGNORE INTO lists (texts) VALUES (?)", [json.dumps(texts)])
            found = db.execute("SELECT id FROM lists WHERE texts = ?", [json.dumps(texts)])
            return int(found.fetchone()[0])

        about = (int(time.time()), printable(source))
        action = db.execute("INSERT INTO actions (time, source) VALUES (?, ?)", about).lastrowid
        db.executemany(
            "INSERT INTO statements (action, kind, image, event, list) VALUES (?, ?, ?, ?, ?)",
            [
                (action, kind, photo, _storable(event), list_of(texts) if texts else None)
                for kind, photo, event, texts in statements
            ],
        )
    return action


def _storable(name: str) -> str:
    """A folder's name may hold bytes that aren't text."""
    return name.encode(errors="backslashreplace").decode()


def name_events(library: Library, source: str, names: Described) -> None:
    with library.transaction():
        record(library, source, read_answers(library).naming(names))


def set_undone(library: Library, action: int, undone: bool) -> None:
    with library.transaction() as db:
        if not db.execute("UPDATE actions SET undone = ? WHERE id = ?", (undone, action)).rowcount:
            raise UsageError(f"There is no action {action}; `eventrec labels history` lists them.")


def actions(library: Library, most: int = -1) -> list[Action]:
    """The latest, or by default all of them. The oldest comes first."""
    rows = library.db.execute(
        "SELECT id, time, source, "
        "(SELECT count(DISTINCT image) FROM statements WHERE action = actions.id), undone "
        "FROM actions ORDER BY id DESC LIMIT ?",
        [most],
    )
    return [
        Action(number, datetime.fromtimestamp(seconds), source, photos, bool(undone))
        for number, seconds, source, photos, undone in reversed(rows.fetchall())
    ]


def said_by(library: Library, source: str) -> Answers:
    """What the answers would be if this were their only source."""
    answers = Answers()
    for statement in _statements(library, "source = ? AND NOT undone", printable(source)):
        answers.apply(statement)
    return answers


def ever_given(library: Library) -> dict[int, set[str]]:
    """The events that people have given each photo, including those that they took back."""
    given: dict[int, set[str]] = defaultdict(set)
    for statement in _statements(library, "kind IN ('is', 'also')"):
        assert statement.photo is not None
        given[statement.photo].add(statement.event)
    return given


def read_answers(library: Library) -> Answers:
    return AnswerReader().read(library)


class AnswerReader:
    """Keeps up with the library, reading only the new statements when it can."""

    def __init__(self) -> None:
        self._answers = Answers()
        self._last = 0  # the statement that was read last
        self._basis: object = None  # what changes the sum of the earlier statements

    @property
    def revision(self) -> str:
        """Changes whenever the answers may have changed."""
        return f"{self._last}-{zlib.crc32(repr(self._basis).encode()):x}"

    def read(self, library: Library) -> Answers:
        last, *basis = library.db.execute(
            "SELECT (SELECT coalesce(max(id), 0) FROM statements),"
            " (SELECT group_concat(id) FROM actions WHERE undone),"
            " (SELECT count(*) FROM images WHERE photo != id)"
        ).fetchone()
        if basis != self._basis:
            self._answers, self._last, self._basis = Answers(), 0, basis
        new = "NOT undone AND statements.id > ? AND statements.id <= ?"
        for statement in _statements(library, new, self._last, last):
            self._answers.apply(statement)
        self._last = last
        return self._answers


def _statements(library: Library, condition: str, *values: object) -> Iterator[Statement]:
    @cache
    def texts_of(number: int) -> tuple[str, ...]:
        (text,) = library.db.execute("SELECT texts FROM lists WHERE id = ?", [number]).fetchone()
        return tuple(json.loads(text))

    for kind, photo, event, texts in library.db.execute(_STATEMENTS.format(condition), values):
        yield Statement(kind, photo, event, texts_of(texts) if texts else ())
