"""Telling a misspelt class name from the name of another class."""

import re
import unicodedata

from eventrec.words.names import as_words

_SHORTEST = 5  # one letter turns a shorter word into another, as with "race" and "rave"


def is_slip(name: str, known: str, *, both_in_use: bool) -> bool:
    """Whether `name` is `known` with other case, accents or spacing, its plural, or a typo.

    One changed letter counts only if `known` is not in use beside it, as "baking" may be beside
    "biking". Other numbers or another first letter, as in "hockey" and "jockey", never count.
    """
    a, b = _letters(name), _letters(known)
    if a == b or _is_plural(a, b) or _is_plural(b, a):
        return True
    if min(len(a), len(b)) < _SHORTEST or a[0] != b[0] or _digits(a) != _digits(b):
        return False
    while a and b and a[0] == b[0]:
        a, b = a[1:], b[1:]
    added, swapped = a[1:] == b or a == b[1:], a[:2] == b[1::-1] and a[2:] == b[2:]
    return added or swapped or (a[1:] == b[1:] and not both_in_use)


def _letters(name: str) -> str:
    """Without accents, spaces, punctuation, or a number that only orders folders."""
    (words,) = as_words([name])
    decomposed = unicodedata.normalize("NFKD", words.casefold())
    return re.sub(r"[\u0300-\u036f\s_.'-]", "", decomposed)


def _digits(word: str) -> list[str]:
    return re.findall(r"\d+", word)


def _is_plural(word: str, of: str) -> bool:
    return word in (f"{of}s", f"{of}es", f"{of.removesuffix('y')}ies")
