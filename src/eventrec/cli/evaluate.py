"""eventrec evaluate"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import eventrec
from eventrec.cli import options
from eventrec.cli.running import runs_networks
from eventrec.cli.show import finish, show_evaluation
from eventrec.errors import UsageError
from eventrec.files import new_folder
from eventrec.inference.options import RunKeywords
from eventrec.terminal import log


@runs_networks
def evaluate(
    data: Annotated[Path, Argument(help="Class folders, or a label file.")],
    model: options.ModelFile = None,
    zero_shot: Annotated[
        bool, Option("--zero-shot", help="Score the classes' names alone, with no model.")
    ] = False,
    labels: options.LabelList = None,
    labels_file: options.LabelsFile = None,
    background: options.Background = None,
    recipe: options.Recipe = None,
    backbone: options.Backbones = None,
    out: options.Out = None,
    force: options.Force = False,
    strict: options.Strict = False,
    *,
    running: RunKeywords,
) -> None:
    """Score a model on labelled photos: their test split, else val, else all."""
    if zero_shot == bool(model):
        raise UsageError("Give either --model FILE or --zero-shot.")
    from eventrec.evaluation.outputs import METRICS, PREDICTIONS, check_out
    from eventrec.evaluation.report.scores import REPORT

    out = out or new_folder()
    check_out(out, force, METRICS, PREDICTIONS, REPORT)
    loaded = options.open_model(
        model,
        running,
        data=data if zero_shot else None,
        labels=options.parse_labels(labels, labels_file),
        background=background,
        recipe=recipe,
        backbone=backbone,
    )
    result = eventrec.evaluate(loaded, data, out=out, force=force)
    show_evaluation(result)
    log.info("Saved the metrics, predictions and %s in %s.", REPORT, out)
    finish(result.left_out, strict)
