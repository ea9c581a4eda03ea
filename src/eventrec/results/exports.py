"""Predictions as a table, CSV or JSON lines, a row at a time."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from rich.cells import cell_len, set_cell_size

from eventrec.files import atomic
from eventrec.model.model import Prediction
from eventrec.results.chalearn import write_submission
from eventrec.results.tables import csv_line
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
            file.writelines(f"{line}\n" for line in lines(predictions, classes, form))


def lines(predictions: Iterable[Prediction], classes: Sequence[str], form: Format) -> Iterator[str]:
    return {"table": _table, "csv": _csv, "jsonl": _jsonl}[form](predictions, classes)


def _table(predictions: Iterable[Prediction], classes: Sequence[str]) -> Iterator[str]:
    width = max(cell_len(printable(name)) for name in (*classes, "(skipped)"))
    yield f"{'Event':{width}}   Score  Photo"
    for row in predictions:
        label = set_cell_size(printable(row.label or "(skipped)"), width)
        score = "" if row.score is None else f"{row.score:.3f}"
        yield f"{label}  {score:>6}  {printable(row.path)}"


def _csv(predictions: Iterable[Prediction], classes: Sequence[str]) -> Iterator[str]:
    yield csv_line(["path", "label", "score", "error", *(f"score:{name}" for name in classes)])
    for row in predictions:
        yield csv_line(
            [str(row.path), row.label, row.score, row.error, *map(row.scores.get, classes)]
        )


def _jsonl(predictions: Iterable[Prediction], classes: Sequence[str]) -> Iterator[str]:
    for row in predictions:
        fields = ("error",) if row.error else ("label", "score", "scores")
        yield json.dumps({"path": str(row.path)} | {name: getattr(row, name) for name in fields})
