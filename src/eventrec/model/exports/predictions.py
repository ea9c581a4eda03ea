"""Predictions as a table, CSV or JSON lines, a row at a time."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from rich.cells import cell_len, set_cell_size

from eventrec.files import atomic
from eventrec.model.exports.chalearn import write_submission
from eventrec.model.model import Prediction
from eventrec.tables import csv_line
from eventrec.terminal import printable

Format = Literal["table", "csv", "jsonl", "chalearn"]


def save_predictions(
    predictions: Iterable[Prediction],
    classes: Sequence[str],
    path: Path,
    form: Format,
    explained: bool = False,
) -> None:
    with atomic(path) as partial:
        if form == "chalearn":
            write_submission(predictions, classes, partial)
            return
        # Excel reads a CSV file as UTF-8 only if it has a byte-order mark.
        encoding = "utf-8-sig" if form == "csv" else "utf-8"
        with partial.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
            file.writelines(f"{line}\n" for line in lines(predictions, classes, form, explained))


def lines(
    predictions: Iterable[Prediction], classes: Sequence[str], form: Format, explained: bool = False
) -> Iterator[str]:
    write = {"table": _table, "csv": _csv, "jsonl": _jsonl}[form]
    return write(predictions, classes, ("objects", "scenes") if explained else ())


def _table(
    rows: Iterable[Prediction], classes: Sequence[str], cues: Sequence[str]
) -> Iterator[str]:
    width = max(cell_len(printable(name)) for name in (*classes, "(skipped)"))
    yield f"{'Event':{width}}   Score  Photo"
    for row in rows:
        label = printable(row.label or ("(skipped)" if row.error else "(none)"))
        score = f"{row.score:.3f}" if row.label else ""
        yield f"{set_cell_size(label, width)}  {score:>6}  {printable(row.path)}"
        for kind in () if row.error else cues:
            yield f"{'':{width + 10}}{kind}: {', '.join(getattr(row, kind))}"


def _csv(rows: Iterable[Prediction], classes: Sequence[str], cues: Sequence[str]) -> Iterator[str]:
    yield csv_line(["path", "label", "score", "error", *(f"score:{c}" for c in classes), *cues])
    for row in rows:
        words = ("; ".join(getattr(row, kind)) for kind in cues)
        scores = map(row.scores.get, classes)
        yield csv_line([str(row.path), row.label, row.score, row.error, *scores, *words])


def _jsonl(
    rows: Iterable[Prediction], classes: Sequence[str], cues: Sequence[str]
) -> Iterator[str]:
    for row in rows:
        fields = ("error",) if row.error else ("label", "score", "scores", *cues)
        yield json.dumps({"path": str(row.path)} | {name: getattr(row, name) for name in fields})
