"""eventrec predict"""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import eventrec
from eventrec.cli.options import (
    Device,
    Force,
    ModelFile,
    NoCache,
    Precision,
    Strict,
    WeightFiles,
    parse_weights,
)
from eventrec.cli.show import finish
from eventrec.errors import UsageError
from eventrec.files import check_writable
from eventrec.photos.find import LeftOut, find_photos, is_photo


def predict(
    photos: Annotated[list[Path], Argument(help="Photos, and folders to search at any depth.")],
    model: ModelFile,
    form: Annotated[
        Literal["table", "csv", "jsonl"] | None,
        Option("--format", help="By default from --output's suffix, else table."),
    ] = None,
    output: Annotated[
        Path | None, Option(metavar="FILE", help="Write here instead of standard output.")
    ] = None,
    raw: Annotated[
        bool, Option("--raw", help="The classifier's own scores instead of probabilities.")
    ] = False,
    force: Force = False,
    weights: WeightFiles = None,
    device: Device = "auto",
    precision: Precision = "auto",
    no_cache: NoCache = False,
    strict: Strict = False,
) -> None:
    """Say which event each photo shows."""
    if output:
        if is_photo(output.name) or output.suffix == ".eventrec":
            raise UsageError(f"--output names the file to write, so it can't be {output}.")
        check_writable(output, force)
    suffix = output.suffix.lower() if output else ""
    form = form or ("csv" if suffix == ".csv" else "jsonl" if suffix == ".jsonl" else "table")
    left_out = LeftOut()
    paths = find_photos(photos, left_out)

    from eventrec.results.exports import save_predictions, write_predictions

    loaded = eventrec.load(
        model,
        weights=parse_weights(weights),
        device=device,
        precision=precision,
        cache=not no_cache,
    )
    predictions = loaded.stream(paths, left_out, raw=raw)
    if output:
        save_predictions(predictions, loaded.classes, output, form)
    else:
        write_predictions(predictions, loaded.classes, sys.stdout, form)
    finish(left_out, strict)
