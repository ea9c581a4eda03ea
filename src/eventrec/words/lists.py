"""Lists of class names with their descriptions: a user's, or a built-in one."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from eventrec.errors import EventrecError, UsageError, reason
from eventrec.files import read_text

MAX_BYTES, MAX_CLASSES = 10**7, 10_000

# Names; names with a description or several; or the path of a file of them.
Labels = str | Iterable[str] | Mapping[str, str | Iterable[str]] | os.PathLike[str]
Described = dict[str, list[str]]

_HEADINGS = {"label", "class", "event", "category", "name"}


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
        names = re.split("[,\uff0c\u3001\u060c\n]", labels) if isinstance(labels, str) else labels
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


def builtin(*names: str) -> Described:
    """Of "events", "festivals", "everyday", "objects" and "scenes"."""
    files = (Path(__file__).with_name(f"{name}.txt") for name in names)
    return {name: texts for file in files for name, texts in described(file).items()}


def _read(file: Path) -> Iterator[tuple[str, list[str]]]:
    """A line is NAME or NAME: DESCRIPTION. In a table, the name's cell comes first."""
    text = read_text(file, MAX_BYTES)
    if file.suffix.lower() in (".csv", ".tsv"):
        rows = _table(file, text)
    else:
        lines = (line.strip() for line in text.splitlines())
        kept = (re.sub(r"^[-*\u2022] +", "", x) for x in lines if not re.match(r"#( |$)|```", x))
        rows = [re.split(r":(?:\s|$)|\t|\uff1a", line, maxsplit=1) for line in kept if line]
    if rows and rows[0][0].strip().casefold().removesuffix("s").removesuffix("se") in _HEADINGS:
        del rows[0]
    if len(rows) == 1 and re.search("[,;]", rows[0][0]):
        raise EventrecError(f"{file} has all of its names on one line; give each its own line.")
    return ((name, descriptions) for name, *descriptions in rows)


def _table(file: Path, text: str) -> list[list[str]]:
    """The first separator outside quotation marks is the file's."""
    found = re.search(r"[,;\t]", re.sub(r'"[^"]*"', "", text))
    separator = "\t" if file.suffix.lower() == ".tsv" else found[0] if found else ","
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return [row for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise EventrecError(f"{file}, line {reader.line_num}: {reason(error)}.") from None
