"""The `eventrec` program: its commands, and how it reports messages and mistakes."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from typing import Annotated

import typer

from eventrec.cli import (
    cache,
    compare,
    duplicates,
    evaluate,
    export,
    extract,
    finetune,
    labels,
    learn,
    list_plugins,
    new_plugin,
    occasions,
    options,
    predict,
    review,
    run,
    scan,
    similar,
    suggest,
    tag,
    weights,
    windows,
)
from eventrec.cli.stand_in import run_with_stand_ins, suggest_stand_ins
from eventrec.errors import (
    EventrecError,
    UsageError,
    WeightsUnavailable,
    explain_gpu_memory,
    reason,
)
from eventrec.terminal import console, log, printable

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(review.review)
app.command()(run.run)
app.command()(predict.predict)
app.command()(tag.tag)
app.command()(occasions.occasions)
app.command()(scan.scan)
app.command()(suggest.suggest)
app.command()(learn.learn)
app.command()(similar.similar)
app.command()(duplicates.duplicates)
app.command()(evaluate.evaluate)
app.command()(finetune.finetune)
app.command()(compare.compare)
app.command()(extract.extract)
app.command()(export.export)
app.command()(list_plugins.list_plugins)
app.command()(new_plugin.new_plugin)
app.add_typer(labels.app, name="labels")
app.add_typer(weights.app, name="weights")
app.add_typer(cache.app, name="cache")
windows.expand_paths(app)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"eventrec {version('eventrec')}")
        raise typer.Exit


@app.callback()
def eventrec(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Recognise events in photos: festivals, parades, weddings, matches, protests."""


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        style = {logging.WARNING: "yellow", logging.ERROR: "red"}.get(record.levelno)
        console.print(printable(record.getMessage()), style=style)


def _run(arguments: Sequence[str]) -> None:
    app(options.with_values(arguments), prog_name="eventrec")


def program() -> None:
    """`main`, as a process of its own. Torch's many objects make Python slow to start and end."""
    gc.set_threshold(200_000)
    status: int | str = 1

    @atexit.register  # before any library that a command loads, so their handlers run first
    def leave_without_freeing_objects() -> None:
        if isinstance(status, int):
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)

    try:
        main()
        status = 0
    except SystemExit as ending:
        status = ending.code or 0
        raise


def main(arguments: Sequence[str] | None = None) -> None:
    log.handlers, log.propagate = [_Messages()], False
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)  # torchrun
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = None if stream.isatty() else "utf-8"  # as in the files that we write
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    warnings.filterwarnings("ignore", module="PIL")  # on photos that are read, or else reported
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # tidies partial files
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        with explain_gpu_memory():
            run_with_stand_ins(_run, arguments)
    except EventrecError as error:
        log.error("Error: %s", error)
        if isinstance(error, WeightsUnavailable):
            suggest_stand_ins(arguments, error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        log.error("Error: The machine ran out of memory; free some, or use a smaller recipe.")
        sys.exit(1)
    except OSError as error:
        log.error("Error: %s%s.", f"{error.filename}: " if error.filename else "", reason(error))
        sys.exit(1)
