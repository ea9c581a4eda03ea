"""Predictions as a table, CSV or JSON lines, written a row at a time."""

import csv
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, TextIO

from rich.cells import cell_len, set_cell_size

from eventrec.files import atomic
from eventrec.model.model import Prediction
from eventrec.results.chalearn import write_submission
from eventrec.results.tables import spreadsheet_text
from eventrec.terminal import printable

Format = Literal["table", "csv", "jsonl", "chalearn"]


def save_predictions(
    predictions: Iterable[Prediction], classes: Sequence[str], path: Path, form: Format
) -> None:
    with atomic(path) as partial:
        if form == "chalearn":
            write_submission(predictions, classes, partial)
            return
        # Excel reads a CSV file as UTF-8 only if it has a byte-order mark.
        encoding = "utf-8-sig" if form == "csv" else "utf-8"
        with partial.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
            write_predictions(predictions, classes, file, form)


def write_predictions(
    predictions: Iterable[Prediction], classes: Sequence[str], file: TextIO, form: Format
) -> None:
    {"table": _table, "csv": _csv, "jsonl": _jsonl}[form](predictions, classes, file)


def _table(predictions: Iterable[Prediction], classes: Sequence[str], file: TextIO) -> None:
    width = max(cell_len(printable(name)) for name in (*classes, "(skipped)"))
    print(f"{'Event':{width}}   Score  Photo", file=file)
    for row in predictions:
        label = set_cell_size(printable(row.label or "(skipped)"), width)
        score = "" if row.score is None else f"{row.score:.3f}"
        print(f"{label}  {score:>6}  {printable(row.path)}", file=file)


def _csv(predictions: Iterable[Prediction], classes: Sequence[str], file: TextIO) -> None:
    def text(value: object) -> str:
        return spreadsheet_text(printable(value) if file.isatty() else str(value))

    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["path", "label", "score", "error", *(text(f"score:{c}") for c in classes)])
    for row in predictions:
        numbers = [row.scores.get(name) for name in classes]
        writer.writerow(
            [text(row.path), text(row.label or ""), row.score, text(row.error or ""), *numbers]
        )


def _jsonl(predictions: Iterable[Prediction], classes: Sequence[str], file: TextIO) -> None:
    for row in predictions:
        fields = ("error",) if row.error else ("label", "score", "scores")
        print(json.dumps({"path": str(row.path)} | {f: getattr(row, f) for f in fields}), file=file)
