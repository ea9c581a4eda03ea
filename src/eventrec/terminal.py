"""Messages and progress bars, on standard error."""

import logging
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import (
    BarColumn,
    DownloadColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)

log = logging.getLogger("eventrec")
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

# Control characters, direction overrides, and the bytes of a name that isn't valid UTF-8.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """A user's text with everything that could steer a terminal written as an escape."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def progress(
    title: str, total: int | None, *, in_bytes: bool = False
) -> Iterator[Callable[..., None]]:
    """Show a bar with the time left, or in a log a line a minute. Yields what advances it."""
    logged = time.monotonic()

    def advance(steps: int, note: str = "") -> None:
        nonlocal logged
        bar.update(task, advance=steps, description=printable(title + note))
        if bar.disable and total and time.monotonic() - logged > 60:
            logged, now = time.monotonic(), bar.tasks[0]
            left = timedelta(seconds=now.time_remaining or 0)
            log.info("%s%s: %d%%, about %s left.", title, note, now.percentage, left)

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        DownloadColumn() if in_bytes else MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
        console=console,
        transient=True,
        refresh_per_second=4,
        speed_estimate_period=120,
        redirect_stdout=sys.stdout.isatty(),  # so that results scroll above the bar
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task(printable(title), total=total)
        yield advance
