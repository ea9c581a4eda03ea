"""Names as people type or paste them: separated, in quotation marks, bulleted or numbered."""

import re
from collections.abc import Sequence

# Commas and semicolons of any script, and bullets in running text.
SEPARATORS = ",;\uff0c\uff1b\uff64\u3001\u060c\u061b\u2022"
_QUOTES = (
    *(('"', '"'), ("'", "'"), ("`", "`"), ("**", "**")),
    *(("\u201c", "\u201d"), ("\u2018", "\u2019"), ("\u201e", "\u201c"), ("\u201d", "\u201d")),
    *(("\u00ab", "\u00bb"), ("\u00bb", "\u00ab"), ("\u300c", "\u300d")),
)
# An apostrophe inside a word, as in 'New Year's Eve', closes nothing.
QUOTED = "|".join(
    rf"{re.escape(start)}(?:(?!{re.escape(end)}(?!\w)).)*+{re.escape(end)}"
    for start, end in _QUOTES
)
_BULLET = re.compile(
    r"^(?:[-*+\u2013\u2014]\s+(?:\[[ xX]\]\s+)?"
    r"|[\u2022\u2023\u00b7\u25aa\u25cb\u25cf\u25e6\u30fb\uf0b7]\s*)"
)
_LIST_NUMBER = re.compile(r"\(?(\d{1,5})(?:[.)]\s+|\t|[.)\uff0e\uff09](?=[^\W\d]))\s*(?=\S)")
_ENDS = rf"{SEPARATORS}\t\r\n"
_NAME = re.compile(
    rf"""[ ]*(?:{QUOTED})(?=[ ]*(?:[{_ENDS}]|$))  # quotation marks keep a name whole
    | (?:\b\d{{1,2}},(?=\d{{3}}[ -]*[^\W\d])  # "10,000 metres"
      | [^{_ENDS}])+""",
    re.VERBOSE,
)


def split_names(text: str) -> list[str]:
    """The names in "wedding, parade", in a list of lines, or in a list pasted from a program."""
    lines = without_list_marks(without_brackets(text).splitlines())
    parts = [part for line in lines for part in _NAME.findall(line) if part.strip()]
    return [unquoted(part) for part in without_list_marks(parts)]


def is_one_name(text: str) -> bool:
    return _NAME.fullmatch(text.strip()) is not None


def without_brackets(text: str) -> str:
    """The inside of "[a, b]", as Python and JSON write a list."""
    match = re.fullmatch(r"\s*\[([^\[\]]*[,\"'][^\[\]]*)\]\s*", text)
    return match[1] if match else text


def without_list_marks(items: Sequence[str]) -> list[str]:
    """Without bullets, and without numbers if they only count the items, unlike "1. Mai"."""
    items = [_BULLET.sub("", item.strip()) for item in items]
    matches = [_LIST_NUMBER.match(item) for item in items if item]
    numbers = [int(match[1]) for match in matches if match]
    if len(numbers) < max(2, len(matches)):
        return items
    bare = [_LIST_NUMBER.sub("", item, count=1) for item in items]
    counts_up = numbers[0] == 1 and max(numbers) <= len(numbers) * 4 // 3  # some may be deleted
    tells_apart = len(set(bare)) < len(set(items))  # as in "1. Advent", "2. Advent"
    return bare if counts_up and not tells_apart else items


def unquoted(text: str) -> str:
    text = text.strip()
    if not re.fullmatch(QUOTED, text):
        return text
    return text[2:-2] if text.startswith("**") else text[1:-1]
