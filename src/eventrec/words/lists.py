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

# The headings of a table's columns: of the names, and of their descriptions.
_NAMES = re.compile(r"(labels?|class(es)?|events?|categor(y|ies))([ _]names?)?|names?", re.I)
_TEXTS = re.compile(r"(description|prompt|text|caption)s?[ _]?\d*", re.I)
_TITLE_ROWS = 10  # how far down to look for the headings
# A name in a list ends at a comma of any script, but not at the one in "10,000 metres".
_LISTED_NAME = re.compile(r"(?:\s*\d{1,2},(?=\d{3} *[^\W\d]))?[^,\uff0c\u3001\u060c\n]+")


def class_name(text: str) -> str:
    """The name with normalised Unicode and spaces, which differ between systems and programs."""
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
        name = class_name(text)
        if not name:
            continue
        name = spellings.setdefault(name.casefold(), name)  # the first spelling wins
        tidied = [class_name(description) for description in descriptions]
        found.setdefault(name, []).extend(description for description in tidied if description)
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
    """The rows below the headings, as a name and its descriptions. Without headings, all rows."""
    for place, row in enumerate(rows[:_TITLE_ROWS]):
        name_columns = [n for n, cell in enumerate(row) if _NAMES.fullmatch(cell.strip())]
        text_columns = [n for n, cell in enumerate(row) if _TEXTS.fullmatch(cell.strip())]
        if not name_columns:
            continue
        name_column = name_columns[0]
        # Below the first row, "class" or "event" alone may be a class's name and not a heading.
        if place > 0 and not text_columns and row[name_column].strip().lower() != "label":
            continue
        body = rows[place + 1 :]
        if not text_columns:
            if len(row) > 1 and _has_words_outside(name_column, body):
                raise EventrecError(
                    f"{file} has text in a column that may describe the classes; "
                    "head it 'description', or remove it."
                )
            text_columns = [len(row)]  # a description may follow the last heading's column
        columns = [name_column, *text_columns]
        return [[cells[n] if n < len(cells) else "" for n in columns] for cells in body]
    return rows


def _has_words_outside(column: int, rows: list[list[str]]) -> bool:
    others = (cell for cells in rows for n, cell in enumerate(cells) if n != column)
    return any(re.search(r"[^\W\d]", cell) for cell in others)


def _table(file: Path, text: str) -> list[list[str]]:
    """The rows that are not blank."""
    separator = "\t" if file.suffix.lower() == ".tsv" else first_separator(text)
    rows = parse_csv(file, text, separator, strict=True)
    return [row.cells for row in rows if "".join(row.cells).strip()]
