"""Lists of class names with their descriptions: a user's, or a built-in one."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from eventrec.errors import EventrecError, UsageError, unknown
from eventrec.table_reader import first_separator, parse_csv, read_without_comments

MAX_BYTES, MAX_CLASSES = 10**7, 10_000
VOCABULARIES = ("events", "festivals", "rites")  # the first is the default

# Names; names with a description or several; or the path of a file of them.
Labels = str | Iterable[str] | Mapping[str, str | Iterable[str]] | os.PathLike[str]
Described = dict[str, list[str]]

_NAMES = re.compile(r"(labels?|class(es)?|events?|categor(y|ies))([ _]names?)?|names?", re.I)
_TEXTS = re.compile(r"(description|prompt|text|caption)s?[ _]?\d*", re.I)
_TITLE_ROWS = 10
# Up to a comma of any script, but not the one in "10,000 metres".
_LISTED_NAME = re.compile(r"(?:\s*\d{1,2},(?=\d{3} *[^\W\d]))?[^,\uff0c\u3001\u060c\n]+")


def class_name(text: str) -> str:
    """One spelling for a name, whichever system or program wrote it."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def described(labels: Labels) -> Described:
    """Each name once, with its descriptions. A string is split at commas."""
    pairs: Iterable[tuple[str, Iterable[str]]]
    if isinstance(labels, os.PathLike):
        pairs = _read(Path(labels))
    elif isinstance(labels, Mapping):
        pairs = ((name, [d] if isinstance(d, str) else d) for name, d in labels.items())
    else:
        names = _LISTED_NAME.findall(labels) if isinstance(labels, str) else labels
        pairs = ((name, ()) for name in names)
    found: Described = {}
    spellings: dict[str, str] = {}
    for text, descriptions in pairs:
        if name := class_name(text):
            known = found.setdefault(spellings.setdefault(name.casefold(), name), [])
            known += filter(None, map(class_name, descriptions))
    if not 0 < len(found) <= MAX_CLASSES:
        where = f"{labels} has" if isinstance(labels, os.PathLike) else "The labels are"
        raise UsageError(f"{where} {len(found):,} names; give from 1 to {MAX_CLASSES:,}.")
    return found


def builtin(name: str) -> Described:
    """One of the vocabularies, or the "objects" or "scenes" that explain a photo."""
    return described(Path(__file__).with_name(f"{name}.txt"))


def vocabulary(names: str | Iterable[str]) -> Described:
    """The events of these built-in vocabularies. A string is split at commas."""
    found: Described = {}
    for name in described(names):
        if name.lower() not in VOCABULARIES:
            raise unknown("vocabulary", name, VOCABULARIES)
        found |= builtin(name.lower())
    return found


def _read(file: Path) -> Iterator[tuple[str, list[str]]]:
    """A line is NAME or NAME: DESCRIPTION. In a table without headings, the name comes first."""
    text = read_without_comments(file, MAX_BYTES)
    if file.suffix.lower() in (".csv", ".tsv"):
        rows = _table(file, text)
    else:
        lines = (re.sub(r"^[-*\u2022] +", "", line.strip()) for line in text.splitlines())
        rows = [re.split(r":(?:\s|$)|\t|\uff1a", line, maxsplit=1) for line in lines if line]
    rows = _under_headings(file, rows)
    if len(rows) == 1 and re.search("[,;]", rows[0][0]):
        raise EventrecError(f"{file} has all of its names on one line; give each its own line.")
    return ((name, descriptions) for name, *descriptions in rows)


def _under_headings(file: Path, rows: list[list[str]]) -> list[list[str]]:
    """If the rows have headings, the cells below them: the name, then the descriptions."""
    for place, row in enumerate(rows[:_TITLE_ROWS]):
        names, texts = (
            [n for n, cell in enumerate(row) if kind.fullmatch(cell.strip())]
            for kind in (_NAMES, _TEXTS)
        )
        # Further down, "class" or "event" alone may be a name.
        if names and (not place or texts or row[names[0]].strip().lower() == "label"):
            body = [dict(enumerate(cells)) for cells in rows[place + 1 :]]
            others = (cell for cells in body for n, cell in cells.items() if n != names[0])
            if len(row) > 1 and not texts and any(re.search(r"[^\W\d]", c) for c in others):
                raise EventrecError(
                    f"{file} has text in a column that may describe the classes; "
                    "head it 'description', or remove it."
                )
            texts = texts or [len(row)]
            return [[cells.get(n, "") for n in (names[0], *texts)] for cells in body]
    return rows


def _table(file: Path, text: str) -> list[list[str]]:
    """The rows that are not blank."""
    separator = "\t" if file.suffix.lower() == ".tsv" else first_separator(text)
    rows = parse_csv(file, text, separator, strict=True)
    return [row.cells for row in rows if "".join(row.cells).strip()]
