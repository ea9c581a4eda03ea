"""Lists of class names with their descriptions: a user's, or a built-in one."""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path

from eventrec.errors import UsageError, unknown
from eventrec.terminal import log
from eventrec.words.names_file import read_names
from eventrec.words.typed import split_names

MAX_CLASSES = 10_000
VOCABULARIES = ("events", "festivals", "rites")  # the first is the default

# Names; names with a description or several; or the path of a file of them.
Labels = str | Iterable[str] | Mapping[str, str | Iterable[str]] | os.PathLike[str]
Described = dict[str, list[str]]

# What comes along unseen with text that is copied from a web page or a fixed-width export.
_INVISIBLE = dict.fromkeys(map(ord, "\0\u00ad\u200b\u200e\u200f\u2060\ufeff"))
_CURLY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2013\u2014", "''\"\"----")


def class_name(text: str) -> str:
    """The name with normalised Unicode and spaces, which differ between systems and programs."""
    return " ".join(unicodedata.normalize("NFC", text.translate(_INVISIBLE)).split())


def plain_punctuation(name: str) -> str:
    """With the apostrophes and dashes of a keyboard, which word processors and phones replace."""
    return name.translate(_CURLY)


def described(labels: Labels) -> Described:
    """Each name once, with its descriptions. A string is split at commas and the like."""
    pairs: Iterable[tuple[str, Iterable[str]]]
    if isinstance(labels, os.PathLike):
        pairs = ((name, texts) for name, *texts in read_names(Path(labels)))
    elif isinstance(labels, Mapping):
        pairs = ((name, [d] if isinstance(d, str) else d) for name, d in labels.items())
    else:
        names = split_names(labels) if isinstance(labels, str) else labels
        pairs = ((name, ()) for name in names)
    found: Described = {}
    spellings: dict[str, str] = {}
    for text, descriptions in pairs:
        name = class_name(text)
        if not name:
            continue
        name = spellings.setdefault(plain_punctuation(name).casefold(), name)  # the first wins
        tidied = [class_name(description) for description in descriptions]
        found.setdefault(name, []).extend(description for description in tidied if description)
    if not 0 < len(found) <= MAX_CLASSES:
        where = f"{labels} has" if isinstance(labels, os.PathLike) else "The labels are"
        raise UsageError(f"{where} {len(found):,} names; give from 1 to {MAX_CLASSES:,}.")
    if len(found) == 1 and re.search(r"\||/.+/", only := next(iter(found))):
        log.warning("'%s' is read as one name; if it is several, separate them with commas.", only)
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
