"""eventrec suggest"""

from typing import Annotated

from typer import Option

import eventrec
from eventrec.cli import options
from eventrec.cli.running import runs_networks
from eventrec.cli.show import finish, show_lines, show_table
from eventrec.errors import UsageError
from eventrec.inference.options import RunKeywords
from eventrec.photos.find import LeftOut
from eventrec.tables import csv_lines, json_lines


@runs_networks
def suggest(
    model: options.ModelFile = None,
    labels: options.LabelList = None,
    labels_file: options.LabelsFile = None,
    recipe: options.Recipe = None,
    backbone: options.Backbones = None,
    top: Annotated[int, Option(metavar="N", min=1, max=10_000, help="How many to list.")] = 25,
    form: options.ListFormat = "table",
    library: options.LibraryFile = None,
    strict: options.Strict = False,
    *,
    running: RunKeywords,
) -> None:
    """List the photos whose answers would teach most. The CSV has a label column to fill in."""
    names, left_out = options.parse_labels(labels, labels_file), LeftOut()
    if not (model or names):
        raise UsageError("Say which events to ask about, with --model FILE or --labels A,B,C.")
    loaded = options.open_model(model, running, labels=names, recipe=recipe, backbone=backbone)
    found = eventrec.suggest(loaded, top=top, library=library, left_out=left_out)
    if form == "jsonl":
        records = ({"path": str(p), "suggestion": event, "score": s} for p, event, s in found)
        show_lines(json_lines(records))
    elif form == "csv":
        rows = ((str(path), "", event, round(score, 3)) for path, event, score in found)
        show_lines(csv_lines(("path", "label", "suggestion", "score"), rows))
    else:
        cells = ((path, event, f"{score:.3f}") for path, event, score in found)
        show_table(("Photo", "Might be", "Score"), cells, numbers=1)
    finish(left_out, strict)
