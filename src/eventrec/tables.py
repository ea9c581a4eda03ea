"""Tables as CSV and Markdown, in which users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable

from eventrec.terminal import printable

Table = list[list[str]]  # the headings, then the rows


def csv_line(cells: Iterable[str | float | None]) -> str:
    """An apostrophe keeps a spreadsheet from running a text as a formula."""
    risky = ("=", "+", "-", "@", "\t", "\r")
    safe = (f"'{c}" if isinstance(c, str) and c.startswith(risky) else c for c in cells)
    csv.writer(text := io.StringIO()).writerow(safe)
    return text.getvalue().removesuffix("\r\n")


def as_csv(table: Table) -> str:
    return "".join(f"{csv_line(map(printable, row))}\n" for row in table)


def as_markdown(table: Table) -> str:
    rows = [[re.sub(r"[\\|<>&*`\[\]]", r"\\\g<0>", printable(c)) for c in row] for row in table]
    rows.insert(1, ["---"] * len(rows[0]))
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
