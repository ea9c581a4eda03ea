"""Fine-tuning one network into a file of its own, and scoring it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from eventrec.errors import UsageError
from eventrec.evaluation.evaluate import score_plan
from eventrec.evaluation.metrics import Evaluation
from eventrec.evaluation.plan import make_plan
from eventrec.files import StrPath, check_writable
from eventrec.fitting.fit import (
    check_classes,
    fit_pipeline,
    prepare,
)
from eventrec.inference.options import RunKeywords, RunOptions
from eventrec.model.opening import check_options
from eventrec.photos.label_table import Data
from eventrec.recipes.defaults import defaults
from eventrec.recipes.recipe import Choice, Recipe, Stream
from eventrec.recipes.resolve import make_recipe
from eventrec.recipes.tuned import EVENTS, SUFFIX, is_tuned_file


def finetune(
    data: Data,
    backbone: str,
    output: StrPath,
    *,
    settings: Mapping[str, Any] | None = None,
    force: bool = False,
    shots: int | None = None,
    seed: int = 0,
    **options: Unpack[RunKeywords],
) -> Evaluation:
    """Fine-tune on the photos that `run` trains on, and write a file that is itself a backbone.

    Returns the scores of the network's own softmax. `settings` are those of `--set`.
    """
    if not is_tuned_file(str(output)):
        raise UsageError(f"The name of a fine-tuned network ends in {SUFFIX}, unlike {output}.")
    check_writable(Path(output), force)
    base = Recipe(
        [Stream(Choice(backbone), Choice(EVENTS))], Choice(defaults().probabilities_classifier)
    )
    recipe = make_recipe(base, finetune=True, settings=settings)
    running = RunOptions(**options)
    check_options(recipe, running)
    plan = make_plan(data, None, shots, seed, running.cache)
    check_classes(recipe, plan.classes)
    plan.announce()
    (ready,) = prepare(recipe, running, [plan.train], plan.names, seed, plan.left_out)
    ready.tuned_networks[0].save(Path(output))
    model = fit_pipeline(ready, plan.train, plan.names, seed, plan.left_out)
    return score_plan(model, plan)
