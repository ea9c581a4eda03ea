"""Predictions as a table, CSV or JSON lines, a row at a time."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rich.cells import cell_len, set_cell_size

from eventrec.files import atomic
from eventrec.model.exports.chalearn import write_submission
from eventrec.model.prediction import Prediction
from eventrec.tables import Format, csv_lines, json_lines, save_lines
from eventrec.terminal import printable


def save_predictions(
    predictions: Iterable[Prediction],
    classes: Sequence[str],
    path: Path,
    form: Format,
    explained: bool = False,
) -> None:
    if form == "chalearn":
        with atomic(path) as partial:
            write_submission(predictions, classes, partial)
    else:
        save_lines(path, lines(predictions, classes, form, explained), form)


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
        if row.error:
            continue
        for kind in cues:
            yield f"{'':{width + 10}}{kind}: {', '.join(getattr(row, kind))}"


def _csv(rows: Iterable[Prediction], classes: Sequence[str], cues: Sequence[str]) -> Iterator[str]:
    headings = ["path", "label", "score", "error", *(f"score:{name}" for name in classes), *cues]
    records = (row.record() for row in rows)
    return csv_lines(headings, ([record.get(name) for name in headings] for record in records))


def _jsonl(
    rows: Iterable[Prediction], classes: Sequence[str], cues: Sequence[str]
) -> Iterator[str]:
    return json_lines(json_record(row, cues) for row in rows)


def json_record(row: Prediction, cues: Sequence[str] = ()) -> dict[str, Any]:
    fields = ("error",) if row.error else ("label", "score", "scores", *cues)
    return {"path": str(row.path)} | {name: getattr(row, name) for name in fields}
