"""Reading the tables that users type or save from a spreadsheet: comments, separators and CSV."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from eventrec.errors import EventrecError, reason
from eventrec.files import MAX_TEXT_BYTES, read_text

_COMMENT = re.compile(
    r"""^[ \t]*(
        \#                   # a "#" alone
        | \#+[ ](?![,;]).*   # "# text", but not the name "#1.jpg" or the heading "# ,label"
        | ```.*              # a Markdown code fence, pasted along with the table
        | sep=.              # the line that tells Excel the separator
    )$""",
    re.MULTILINE | re.VERBOSE,
)
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".fods", ".numbers")
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
# What the ZIP files of Excel, LibreOffice and Numbers hold.
_WORKBOOK_PARTS = ("xl/", "content.xml", "Index/")


class Row(NamedTuple):
    line: int  # from 1; the last line of the row, if a quoted cell spans several
    cells: list[str]


def read_without_comments(file: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """The file's text. A comment becomes an empty line, so that line numbers stay right."""
    refuse_workbook(file)
    return _COMMENT.sub("", read_text(file, max_bytes))


def refuse_workbook(file: Path) -> None:
    """Also one that was renamed to .csv, which doesn't convert it."""
    if file.suffix.lower() in WORKBOOK_SUFFIXES or (file.is_file() and _holds_workbook(file)):
        raise EventrecError(
            f"{file} is a spreadsheet workbook, which eventrec can't read; open it, save or export "
            "the sheet as 'CSV UTF-8', and give that file."
        )


def _holds_workbook(file: Path) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return any(name.startswith(_WORKBOOK_PARTS) for name in archive.namelist())
    except zipfile.BadZipFile:
        with file.open("rb") as opened:
            return opened.read(len(_OLD_EXCEL)) == _OLD_EXCEL


def first_separator(text: str) -> str:
    """The first comma, semicolon or tab outside quotation marks. A comma if there is none."""
    unquoted = re.sub(r'"[^"]*"', "", text)
    found = re.search(r"[,;\t]", unquoted)
    return found[0] if found else ","


def separator_next_to(cell_ending: str, line: str) -> str | None:
    """The separator after a cell, or before it if the cell is the last in the line.

    `cell_ending` is a regular expression for the end of that cell. Where one is known, this is
    safer than `first_separator`, which takes the comma in "Paris, 2024.jpg;parade".
    """
    after = rf'(?:{cell_ending})"? *([,;\t|])'
    before = rf'([,;\t|])[^,;\t|]*(?:{cell_ending})"?\s*$'
    found = re.search(f"{after}|{before}", line, re.IGNORECASE)
    if not found:
        return None
    return found[1] or found[2]


def parse_csv(file: Path, text: str, separator: str, *, strict: bool) -> Iterator[Row]:
    """The rows of `text`, which came from `file`. `strict` refuses misplaced quotation marks."""
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    try:
        for cells in reader:
            yield Row(reader.line_num, cells)
    except csv.Error as error:
        raise EventrecError(f"{file}, line {reader.line_num}: {reason(error)}.") from None
