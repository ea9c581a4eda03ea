"""Reading a file of class names with their descriptions: lines of text, or a table."""

import re
from pathlib import Path

from eventrec.errors import EventrecError
from eventrec.table_reader import first_separator, parse_csv, read_without_comments
from eventrec.terminal import log
from eventrec.words.typed import (
    QUOTED,
    SEPARATORS,
    is_one_name,
    split_names,
    unquoted,
    without_brackets,
    without_list_marks,
)

MAX_BYTES = 10**7

Rows = list[list[str]]

# The headings of a table's columns: of the names, and of their descriptions.
_NAMES = re.compile(r"(labels?|class(es)?|events?|categor(y|ies))([ _]names?)?|names?", re.I)
_TEXTS = re.compile(r"(description|prompt|text|caption)s?[ _]?\d*", re.I)
_TITLE_ROWS = 10  # how far down to look for the headings
_LINE = re.compile(rf"((?:{QUOTED})?.*?)(?:(?::(?:\s|$)|\t|\uff1a)(.*))?")
_NAME_WORDS = 2  # a "description" of no more words than this may well be another name


def read_names(file: Path) -> Rows:
    """Rows of a name and then its descriptions."""
    text = read_without_comments(file, MAX_BYTES)
    if file.suffix.lower() in (".csv", ".tsv") or _starts_with_headings(text):
        return _read_table(file, text)
    return _read_lines(file, text)


def _starts_with_headings(text: str) -> bool:
    cells = split_names(text.lstrip().partition("\n")[0].replace("\t", " "))
    return any(map(_NAMES.fullmatch, cells)) and any(map(_TEXTS.fullmatch, cells))


def _read_lines(file: Path, text: str) -> Rows:
    """A line is NAME or NAME: DESCRIPTION."""
    lines = [line.strip() for line in without_brackets(text).splitlines() if line.strip()]
    lines = without_list_marks(_without_title(lines))
    if len(lines) == 1 and _is_row_of_names(lines[0].split("\t")):
        return [[name] for name in split_names(lines[0])]
    rows = [_name_and_description(line) for line in lines]
    headed = _under_headings(file, rows)
    if headed is None and all("\t" in line for line in lines):
        _warn_of_short_descriptions(file, rows)
    return _one_name_a_row(file, rows if headed is None else headed)


def _without_title(lines: list[str]) -> list[str]:
    """Without a first line such as "Our events:" above bulleted or numbered names."""
    if len(lines) < 3 or not lines[0].endswith(":"):
        return lines
    title, *items = lines
    marked = all(item != bare for item, bare in zip(items, without_list_marks(items), strict=True))
    return items if marked and without_list_marks(lines)[0] == title else lines


def _name_and_description(line: str) -> list[str]:
    match = _LINE.fullmatch(line)
    assert match  # every part of it is optional
    return [match[1].strip()] if match[2] is None else [match[1].strip(), match[2]]


def _one_name_a_row(file: Path, rows: Rows) -> Rows:
    """Split lists of names. But a comma may also be part of a name, or start a description."""
    lists = [name for name, *texts in rows if name and not any(texts) and not is_one_name(name)]
    runs_on = any(line.endswith(tuple(SEPARATORS)) for line in lists)
    if lists and (runs_on or len(rows) == 1):
        split = set(lists)
        return [
            [name, *texts]
            for cell, *texts in rows
            for name in (split_names(cell) if cell in split else [unquoted(cell)])
        ]
    remedy = "give each name its own line, and put a name with a comma in quotation marks"
    if len(lists) > len(rows) / 2:
        raise EventrecError(f"In {file}, '{lists[0]}' could be one name or several; {remedy}.")
    if lists:
        log.warning("In %s, '%s' is read as one name; %s.", file, lists[0], remedy)
    return [[unquoted(name), *texts] for name, *texts in rows]


def _read_table(file: Path, text: str) -> Rows:
    """Without headings, the name comes first."""
    separator = "\t" if file.suffix.lower() == ".tsv" else first_separator(text)
    parsed = parse_csv(file, text, separator, strict=True)
    rows = [row.cells for row in parsed if "".join(row.cells).strip()]
    headed = _under_headings(file, rows)
    if headed is not None:
        return headed
    if len(rows) == 1 and not any(rows[0][1:]):
        return _one_name_a_row(file, rows)
    if len(rows) == 1 and _is_row_of_names(rows[0]):
        return [[name] for name in rows[0]]
    _warn_of_short_descriptions(file, rows)
    return rows


def _is_row_of_names(cells: list[str]) -> bool:
    """Whether a file's only row is several names, rather than one with its descriptions."""
    filled = [cell for cell in cells if cell.strip()]
    short = [cell for cell in filled[1:] if len(cell.split()) <= _NAME_WORDS]
    return len(filled) > 2 and len(short) * 2 >= len(filled) - 1


def _warn_of_short_descriptions(file: Path, rows: Rows) -> None:
    pairs = [(name, text) for name, *texts in rows for text in texts if text.strip()]
    if pairs and all(len(text.split()) <= _NAME_WORDS for _, text in pairs):
        name, text = pairs[0]
        log.warning(
            "In %s, '%s' is read as a description of '%s'; if it is a name, give it its own line.",
            *(file, text.strip(), name.strip()),
        )


def _under_headings(file: Path, rows: Rows) -> Rows | None:
    """The rows below the headings, as a name and its descriptions. None without headings."""
    for place, row in enumerate(rows[:_TITLE_ROWS]):
        name_columns = [n for n, cell in enumerate(row) if _NAMES.fullmatch(cell.strip())]
        text_columns = [n for n, cell in enumerate(row) if _TEXTS.fullmatch(cell.strip())]
        if not name_columns:
            continue
        name_column = name_columns[0]
        # Below the first row, "class" or "event" alone may be a class's name and not a heading.
        if place > 0 and not text_columns and row[name_column].strip().lower() != "label":
            continue
        body = [cells for cells in rows[place + 1 :] if cells != row]
        if not text_columns:
            if len(row) > 1 and _has_words_outside(name_column, body):
                raise EventrecError(
                    f"{file} has text in a column that may describe the classes; "
                    "head it 'description', or remove it."
                )
            text_columns = [len(row)]  # a description may follow the last heading's column
        columns = [name_column, *text_columns]
        return [[cells[n] if n < len(cells) else "" for n in columns] for cells in body]
    return None


def _has_words_outside(column: int, rows: Rows) -> bool:
    others = (cell for cells in rows for n, cell in enumerate(cells) if n != column)
    return any(re.search(r"[^\W\d]", cell) for cell in others)
