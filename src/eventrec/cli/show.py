"""Result tables, on standard output, and the closing summary."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from eventrec.errors import EventrecError
from eventrec.photos.find import LeftOut
from eventrec.terminal import counted, log, printable

if TYPE_CHECKING:
    from eventrec.results.metrics import Evaluation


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
    if result.none:
        log.info("%s of them would get no label; the figures are from before that.", result.none)
    warn_of_overlap(result.also_in_training)


def warn_of_overlap(photos: int) -> None:
    if photos:
        log.warning("The model was fitted on %s of these, which inflates the score.", f"{photos:,}")


def finish(left_out: LeftOut, strict: bool) -> None:
    if summary := left_out.summary():
        log.warning("Left out: %s.", summary)
    if strict and left_out.skipped:
        raise EventrecError("Some photos were skipped, which --strict makes a failure.")
