"""Writes the command reference from the program's own help: commands.py FILE"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from eventrec.cli.app import app


def sections(command: Any, name: str) -> Iterator[str]:
    context = typer.Context(command, info_name=name)
    usage = " ".join([name, *command.collect_usage_pieces(context)])
    records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
    rows = ["| `{}` | {} |".format(*(c.replace("|", r"\|") for c in record)) for record in records]
    table = "\n".join(["", "| Argument | Meaning |", "|---|---|", *rows, ""]) if rows else ""
    yield f"## {name}\n\n{command.help}\n\n`{usage}`\n{table}"
    for word, child in getattr(command, "commands", {}).items():
        yield from sections(child, f"{name} {word}")


heading = "# Command reference\n\nWritten by `make docs` from `--help`.\n"
text = "\n".join([heading, *sections(typer.main.get_command(app), "eventrec")])
Path(sys.argv[1]).write_text(text, encoding="utf-8")
