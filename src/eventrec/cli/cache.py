"""eventrec cache"""

import re
from contextlib import closing
from typing import Annotated

import typer
from rich.filesize import decimal

import eventrec
from eventrec.errors import UsageError
from eventrec.terminal import printable

app = typer.Typer()


@app.callback(invoke_without_command=True)
def cache(context: typer.Context) -> None:
    """Show, limit or clear the cache of network outputs."""
    if context.invoked_subcommand is None:
        info()


@app.command()
def info() -> None:
    """Show where the cache is and how full it is."""
    with closing(eventrec.Cache()) as opened:
        now = opened.info()
    print(f"Folder   {printable(now.folder)}")
    print(f"Entries  {now.entries:,}")
    print(f"Size     {decimal(now.size)} of {decimal(now.limit)}")
    print(f"Fine-tuned networks and checkpoints  {decimal(now.finetuned_size)}")
    print(f"Converted weights, engines and texts  {decimal(now.converted_size)}")


@app.command()
def limit(size: Annotated[str, typer.Argument(help="Such as 50GB or 500MB.")]) -> None:
    """Set the size cap, and drop the entries unused for longest to meet it."""
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([KMGT])(I?)B?", size.strip().upper())
    if not match:
        raise UsageError(f"'{size}' is not a size; write one like 50GB or 500MB.")
    unit = (1024 if match[3] else 1000) ** ("KMGT".index(match[2]) + 1)
    with closing(eventrec.Cache()) as opened:
        opened.set_limit(round(float(match[1]) * unit))
    info()


@app.command()
def clear(
    finetuned: Annotated[
        bool, typer.Option("--finetuned", help="Also fine-tuned networks and checkpoints.")
    ] = False,
) -> None:
    """Delete every entry. Downloaded weights and data sets stay."""
    eventrec.Cache().clear(finetuned)
    info()
