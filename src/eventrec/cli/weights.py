"""eventrec weights"""

from pathlib import Path
from typing import Annotated

import typer

import eventrec
from eventrec.cli.options import names_of
from eventrec.cli.show import show_table
from eventrec.plugin import Published
from eventrec.plugin.registry import registry
from eventrec.plugin.weights import store
from eventrec.plugin.weights.folder import weights_folder
from eventrec.terminal import log

app = typer.Typer()
Name = Annotated[str, typer.Argument(help="A backbone.", autocompletion=names_of("backbone"))]


def status(name: str, record: Published) -> str:
    if store.recall(name):
        return "user-supplied"
    return "downloaded" if store.on_disk(record) else "not downloaded"


def facts(record: Published) -> list[str]:
    mean, std = (
        " ".join(dict.fromkeys(f"{255 * value:.4g}" for value in values))
        for values in (record.preprocessing.mean, record.preprocessing.std)
    )
    return [
        f"Licence: {record.licence}",
        f"Input: RGB 0-255 less {mean}" + (f" over {std}" if std != "1" else ""),
        f"SHA-256: {record.sha256 or 'unknown'}",
        f"Source: {record.source}" + (f" at {record.revision}" if record.revision else ""),
    ]


@app.command("list")
def show_weights() -> None:
    """Show each set of weights, and whether it is here."""
    records = {i.component.name: i.component.weights for i in registry().installed}
    rows = [(name, status(name, r), ". ".join(facts(r))) for name, r in records.items() if r]
    show_table(("Weights", "Status", "Record"), rows)


@app.callback(invoke_without_command=True)
def weights(context: typer.Context) -> None:
    """List, download, add or remove networks' weights."""
    if context.invoked_subcommand is None:
        show_weights()
        log.info("The weights folder is %s.", weights_folder())


@app.command()
def add(
    name: Name,
    path: Annotated[Path, typer.Argument(help="A caffemodel, torch state dict or safetensors.")],
    force: Annotated[bool, typer.Option("--force", help="Replace weights added before.")] = False,
) -> None:
    """Make a copy of your file the lasting source for a backbone."""
    eventrec.add_weights(name, path, force=force)
    log.info("%s now uses a copy of %s.", name, path)


@app.command()
def fetch(name: Name) -> None:
    """Download a backbone's weights now, to work offline later."""
    eventrec.fetch_weights(name)
    log.info("The weights of %s are on disk.", name)


@app.command()
def remove(name: Name) -> None:
    """Delete the weights added for a backbone, or else those downloaded."""
    eventrec.remove_weights(name)
    log.info("Removed the weights of %s.", name)
