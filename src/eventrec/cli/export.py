"""eventrec export"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import eventrec
from eventrec.cli import options
from eventrec.cli.running import WeightFiles, parse_weights
from eventrec.terminal import log


def export(
    model: Annotated[Path, Argument(help="A model file, or the folder of a run.")],
    output: Annotated[
        Path, Option("--output", "--out", metavar="FILE", help="The .onnx file to write.")
    ] = Path("model.onnx"),
    force: options.Force = False,
    weights: WeightFiles = None,
) -> None:
    """Write a model as one ONNX graph, from pixels to scores."""
    loaded = eventrec.load(model, device="cpu", weights=parse_weights(weights))
    eventrec.export(loaded, output, force=force)
    log.info("Saved the graph, with its classes and preprocessing, in %s.", output)
