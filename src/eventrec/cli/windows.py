"""Wildcards and ~ in paths, which Windows's shells leave to the program.

Typer can expand them, but does so in every word, including class names and sentences.
"""

import glob
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import typer


def expand_paths(app: typer.Typer) -> None:
    """For every parameter of every command that is a `Path` or a list of them."""
    for command in app.registered_commands:
        if command.callback:
            command.callback = _with_paths_expanded(command.callback)
    for group in app.registered_groups:
        if group.typer_instance:
            expand_paths(group.typer_instance)


def _with_paths_expanded(command: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(command)
    def expanding(**values: object) -> Any:
        if sys.platform == "win32":
            values = {name: _expanded(value) for name, value in values.items()}
        return command(**values)

    return expanding


def _expanded(value: object) -> object:
    if isinstance(value, Path):
        first, *others = _matches(value)
        if others:
            raise typer.BadParameter(f"{value} matches several paths; name one.")
        return first
    if isinstance(value, list) and all(isinstance(item, Path) for item in value):
        return [match for path in value for match in _matches(path)]
    return value


def _matches(path: Path) -> list[Path]:
    """The path itself if nothing matches, so that the command can say that it is missing."""
    if path.parts[:1] == ("~",):
        path = path.expanduser()
    # Brackets are ordinary letters on Windows, as in "[2019] Rome".
    pattern = str(path).replace("[", "[[]")
    return [Path(match) for match in sorted(glob.glob(pattern, recursive=True))] or [path]
