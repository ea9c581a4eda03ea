"""eventrec labels"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import eventrec
from eventrec.cli import options
from eventrec.cli.show import finish, show_lines, show_table
from eventrec.photos.find import LeftOut
from eventrec.terminal import counted, log

app = typer.Typer(no_args_is_help=True, help="Import, export and undo people's answers.")

Number = Annotated[int | None, Argument(metavar="[N]", help="From `labels history`.")]


@app.command("import")
def import_(
    files: Annotated[list[Path], Argument(help="Label files, or folders of class folders.")],
    labels: options.LabelList = None,
    labels_file: options.LabelsFile = None,
    library: options.LibraryFile = None,
    strict: options.Strict = False,
) -> None:
    """Store the files' labels as answers. --labels names more events that Non-Class rules out."""
    left_out, names = LeftOut(), options.parse_labels(labels, labels_file)
    eventrec.import_labels(files, labels=names, library=library, left_out=left_out)
    finish(left_out, strict)


@app.command()
def export(
    output: options.Output = None, library: options.LibraryFile = None, force: options.Force = False
) -> None:
    """Write every answer as CSV, which `labels import` restores and `run` trains on."""
    if output:
        options.refuse_to_overwrite_data(output)
        eventrec.export_labels(output, library=library, force=force)
        log.info("Saved the answers in %s.", output)
        return
    from eventrec.library.exporting import answer_lines
    from eventrec.library.store import opened

    with opened(library, "read") as store:
        show_lines(answer_lines(store))


@app.command()
def from_keywords(
    parent: Annotated[
        str | None, Option(metavar="NAME", help="The keywords under this one are events.")
    ] = None,
    labels: options.LabelList = None,
    labels_file: options.LabelsFile = None,
    library: options.LibraryFile = None,
) -> None:
    """Take the keywords that people gave the scanned photos as answers."""
    names = options.parse_labels(labels, labels_file)
    eventrec.labels_from_keywords(parent=parent, labels=names, library=library)


@app.command()
def history(library: options.LibraryFile = None) -> None:
    """List every import and other change to the answers."""
    rows = [
        (a.number, f"{a.time:%Y-%m-%d %H:%M}", a.source + " (undone)" * a.undone, f"{a.photos:,}")
        for a in eventrec.label_history(library=library)
    ]
    show_table(("N", "Time", "Source", "Photos"), rows, numbers=1)


@app.command()
def undo(number: Number = None, library: options.LibraryFile = None) -> None:
    """Take back one change: by default the last that gave answers."""
    done = eventrec.undo_labels(number, library=library)
    log.info("Undid %d (%s), for %s.", done.number, done.source, counted(done.photos, "photo"))


@app.command()
def redo(number: Number = None, library: options.LibraryFile = None) -> None:
    """Restore a change that was undone: by default the last."""
    done = eventrec.undo_labels(number, redo=True, library=library)
    log.info("Restored %d (%s), for %s.", done.number, done.source, counted(done.photos, "photo"))


@app.command()
def rename(old: str, new: str, library: options.LibraryFile = None) -> None:
    """Rename an event, or merge it into another. The next `tag` changes its keywords."""
    eventrec.rename_event(old, new, library=library)
    log.info("%s is now %s.", old, new)
