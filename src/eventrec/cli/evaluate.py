"""eventrec evaluate"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import eventrec
from eventrec.cli import options
from eventrec.cli.show import finish, show_evaluation


def evaluate(
    data: Annotated[Path, Argument(help="Class folders, or a label file.")],
    model: options.ModelFile,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the metrics and predictions here.")
    ] = None,
    force: options.Force = False,
    weights: options.WeightFiles = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    no_cache: options.NoCache = False,
    strict: options.Strict = False,
) -> None:
    """Score a model on labelled photos: their test split, else val, else all."""
    loaded = eventrec.load(model, **options.running(weights, device, precision, no_cache))
    result = eventrec.evaluate(loaded, data, out=out, force=force)
    show_evaluation(result)
    finish(result.left_out, strict)
