"""Messages and progress bars, on standard error."""

import logging
import re
import shlex
import subprocess
import sys
import threading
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
    ProgressColumn,
    Task,
    TextColumn,
    TimeRemainingColumn,
)
from rich.text import Text

log = logging.getLogger("eventrec")
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

# Control characters, direction overrides, and the bytes of a name that isn't valid UTF-8.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """A user's text with everything that could steer a terminal written as an escape."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def shell_words(*words: object) -> str:
    """For a command that the user can paste. Windows's cmd doesn't know single quotes."""
    texts = [str(word) for word in words]
    return subprocess.list2cmdline(texts) if sys.platform == "win32" else shlex.join(texts)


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
        display.update(task.id, advance=steps, description=printable(title + note))
        if display.disable and total and time.monotonic() - logged > 60:
            logged = time.monotonic()
            left = timedelta(seconds=task.time_remaining or 0)
            log.info("%s%s: %d%%, about %s left.", title, note, task.percentage, left)

    with _BARS.one(printable(title), total, in_bytes) as (display, task):
        yield advance


class _Bars:
    """A terminal has room for one live display, so jobs that overlap each get a row of it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._display: Progress | None = None

    @contextmanager
    def one(self, title: str, total: int | None, in_bytes: bool) -> Iterator[tuple[Progress, Task]]:
        with self._lock:
            display = self._display = self._display or _new_display()
            display.add_task(title, total=total, in_bytes=in_bytes)
            task = display.tasks[-1]
        try:
            with self._lock:
                display.start()
            yield display, task
        finally:
            with self._lock:
                if len(display.tasks) == 1:
                    self._display = None
                    display.stop()
                else:
                    display.remove_task(task.id)


class _CountColumn(ProgressColumn):
    def render(self, task: Task) -> Text:
        column = DownloadColumn() if task.fields["in_bytes"] else MofNCompleteColumn()
        return column.render(task)


def _new_display() -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        _CountColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
        console=console,
        transient=True,
        refresh_per_second=4,
        speed_estimate_period=120,
        redirect_stdout=sys.stdout.isatty(),  # so that results scroll above the bar
        disable=not console.is_terminal,
    )


_BARS = _Bars()
