"""Result tables, on standard output, and the closing summary."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from eventrec.errors import EventrecError, listed
from eventrec.photos.find import LeftOut
from eventrec.tables import TextFormat, csv_lines, json_lines
from eventrec.terminal import counted, log, printable

if TYPE_CHECKING:
    from eventrec.evaluation.metrics import Evaluation
    from eventrec.evaluation.report.scores import Job


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]], numbers: int = 0) -> None:
    """The last `numbers` columns are aligned to the right."""
    columns = [
        Column(
            heading, justify="right" if n >= len(headings) - numbers else "left", overflow="fold"
        )
        for n, heading in enumerate(headings)
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    screen = Console()
    if not screen.is_terminal:
        screen.width = 1000  # a row stays on one line, for grep
    screen.print(table)


def show_records(fields: Sequence[str], rows: Iterable[Sequence[Any]], form: TextFormat) -> None:
    """Rows of a number and a path."""
    if form == "jsonl":
        show_lines(json_lines(dict(zip(fields, row, strict=True)) for row in rows))
    elif form == "csv":
        show_lines(csv_lines(fields, rows))
    else:
        heading = [[field.capitalize() for field in fields]]
        show_lines(f"{number:>7}  {printable(path)}" for number, path in chain(heading, rows))


def show_lines(lines: Iterable[str]) -> None:
    on_screen = sys.stdout.isatty()
    for line in lines:
        print(printable(line) if on_screen else line)


def show_evaluation(result: Evaluation) -> None:
    ranked = sorted(result.per_class.items(), key=lambda item: -item[1])
    counts, theirs = result.photos_per_class, result.chalearn_per_class
    rows = [(c, counts[c], f"{100 * ap:.1f}", f"{100 * theirs[c]:.1f}") for c, ap in ranked]
    show_table(("Event", "Photos", "AP", "ChaLearn AP"), rows, numbers=3)
    print(
        f"\nmAP {100 * result.map:.1f} (ChaLearn's {100 * result.chalearn_map:.1f}), "
        f"accuracy {100 * result.accuracy:.1f} "
        f"on {counted(result.photos, 'photo')} ({result.split})"
    )
    print(
        f"Labels: precision {100 * result.precision:.1f}, recall {100 * result.recall:.1f}, "
        f"F1 {100 * result.f1:.1f}; {counted(result.none, 'photo')} got none"
    )
    if result.counted_as_none:
        print(f"With the scores that allow for none, mAP is {100 * result.open_map:.1f}")
    describe_scored_photos(result)
    for caution in result.cautions:
        log.warning("%s", caution)


def describe_scored_photos(job: Job) -> None:
    if lacking := job.counted_as_none:
        words = "%s counted as none, of classes that the model lacks: %s."
        log.info(words, counted(sum(lacking.values()), "photo"), listed(lacking, most=100))
    if photos := job.also_in_training:
        log.warning("The model was fitted on %s of these, which inflates the score.", f"{photos:,}")
    near = len(job.near_duplicates)
    if near > photos:
        words = "%s of these have a near-duplicate in training, such as %s and %s."
        log.warning(words, f"{near:,}", *next(iter(job.near_duplicates.items())))


def finish(left_out: LeftOut, strict: bool) -> None:
    if summary := left_out.summary():
        log.warning("Left out: %s.", summary)
    if strict and left_out.skipped:
        raise EventrecError("Some files were skipped, which --strict makes a failure.")
