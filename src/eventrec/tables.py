"""The formats of results: CSV, JSON lines, Markdown and HTML, in which users' text stays text."""

import csv
import html
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from eventrec.files import atomic
from eventrec.terminal import printable

TextFormat = Literal["table", "csv", "jsonl"]
Format = Literal[TextFormat, "chalearn"]
_BY_SUFFIX: dict[str, Format] = {".csv": "csv", ".jsonl": "jsonl", ".zip": "chalearn"}

Table = list[list[str]]  # the headings, then the rows


def format_of(file: Path | None) -> Format:
    return _BY_SUFFIX.get(file.suffix.lower() if file else "", "table")


def save_lines(path: Path, lines: Iterable[str], form: Format) -> None:
    # Excel reads a CSV file as UTF-8 only if it has a byte-order mark.
    encoding = "utf-8-sig" if form == "csv" else "utf-8"
    with (
        atomic(path) as partial,
        partial.open("w", encoding=encoding, errors="backslashreplace", newline="") as file,
    ):
        file.writelines(f"{line}\n" for line in lines)


def csv_lines(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    yield _csv_line(headings)
    yield from map(_csv_line, rows)


def json_lines(records: Iterable[dict[str, Any]]) -> Iterator[str]:
    return map(json.dumps, records)


def _csv_line(cells: Iterable[str | float | None]) -> str:
    """An apostrophe keeps a spreadsheet from running a text as a formula."""
    risky = ("=", "+", "-", "@", "\t", "\r")
    safe = (f"'{c}" if isinstance(c, str) and c.startswith(risky) else c for c in cells)
    text = io.StringIO()
    csv.writer(text).writerow(safe)
    return text.getvalue().removesuffix("\r\n")


def as_markdown(table: Table) -> str:
    rows = [[re.sub(r"[\\|<>&*`\[\]]", r"\\\g<0>", printable(c)) for c in row] for row in table]
    rows.insert(1, ["---"] * len(rows[0]))
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def as_text(table: Table) -> str:
    rows = [[printable(cell) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)


def as_html(table: Table, caption: str) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        each = (f"<{tag}>{html.escape(printable(cell))}</{tag}>" for cell in cells)
        return f"<tr>{''.join(each)}</tr>"

    lines = line(table[0], "th") + "".join(line(row, "td") for row in table[1:])
    # The classes keep a notebook from reading text between dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{html.escape(printable(caption))}</p>'
        f"<table>{lines}</table></div>"
    )
