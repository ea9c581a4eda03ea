"""The `eventrec` program: its commands, and how it reports messages and mistakes."""

import io
import logging
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import Annotated

import typer

from eventrec.cli import cache, evaluate, list_plugins, predict, run
from eventrec.errors import EventrecError, UsageError, reason
from eventrec.terminal import console, log, printable

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(run.run)
app.command()(predict.predict)
app.command()(evaluate.evaluate)
app.command()(list_plugins.list_plugins)
app.add_typer(cache.app, name="cache")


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
        console.print(printable(record.getMessage()), style=style, soft_wrap=True)


def main(arguments: Sequence[str] | None = None) -> None:
    log.handlers, log.propagate = [_Messages()], False
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="eventrec")
    except EventrecError as error:
        log.error("Error: %s", error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        log.error("Error: %s%s.", f"{error.filename}: " if error.filename else "", reason(error))
        sys.exit(1)
