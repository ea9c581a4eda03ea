"""Tables as CSV and Markdown, in which users' text stays text."""

import csv
import io
import re

from eventrec.terminal import printable

Table = list[list[str]]  # the headings, then the rows


def spreadsheet_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def as_csv(table: Table) -> str:
    rows = ([spreadsheet_text(printable(cell)) for cell in row] for row in table)
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()


def as_markdown(table: Table) -> str:
    rows = [[re.sub(r"[\\|<>&*`\[\]]", r"\\\g<0>", printable(c)) for c in row] for row in table]
    rows.insert(1, ["---"] * len(rows[0]))
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
