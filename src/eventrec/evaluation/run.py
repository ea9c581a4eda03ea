"""Fitting a recipe and scoring it. All that can be checked is, before any long work."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from eventrec.evaluation.evaluate import score_plan
from eventrec.evaluation.metrics import Evaluation
from eventrec.evaluation.outputs import (
    METRICS,
    PREDICTIONS,
    SUBMISSION,
    UNLABELLED,
    check_out,
    save_evaluation,
)
from eventrec.evaluation.plan import make_plan
from eventrec.evaluation.report.scores import REPORT
from eventrec.files import StrPath
from eventrec.fitting.archive import Archive, sample_archive
from eventrec.fitting.fit import (
    check_classes,
    fit_pipeline,
    names_for,
    prepare,
    warn_unless_it_knows_none,
)
from eventrec.fitting.training_photos import with_val
from eventrec.inference.options import RunKeywords, RunOptions
from eventrec.model.exports.chalearn import check_names
from eventrec.model.exports.predictions import save_predictions
from eventrec.model.file import FILE_NAME
from eventrec.model.model import Model
from eventrec.model.opening import check_options
from eventrec.model.prediction import Predictions
from eventrec.photos.label_table import Data, with_own_labels
from eventrec.recipes.recipe import Recipe
from eventrec.recipes.resolve import make_recipe
from eventrec.terminal import log
from eventrec.words.lists import Labels


@dataclass(repr=False)
class Run:
    model: Model
    evaluation: Evaluation
    unlabelled: Predictions  # for test photos that have no label

    def records(self) -> list[dict[str, Any]]:
        """Those of the evaluation."""
        return self.evaluation.records()

    def __repr__(self) -> str:
        return f"{self.model!r}\n{self.evaluation!r}"

    def _repr_html_(self) -> str:
        return self.evaluation._repr_html_()


def run(
    data: Data,
    recipe: Recipe | StrPath = "default",
    *,
    test: Data | None = None,
    labels: Labels | None = None,
    background: str | None = None,
    archive: Archive = None,
    out: StrPath | None = None,
    force: bool = False,
    shots: int | None = None,
    seed: int = 0,
    **options: Unpack[RunKeywords],
) -> Run:
    """Fit a recipe and score it on `test`, else the set's test or val, else a seeded split.

    `archive` has unlabelled photos, most of which show none of the events.
    With `out`, the model, metrics, predictions and report are written to that folder.
    """
    check_out(out, force, FILE_NAME, METRICS, PREDICTIONS, REPORT, UNLABELLED, SUBMISSION)
    recipe, running = make_recipe(recipe), RunOptions(**options)
    check_options(recipe, running)
    data, labels = with_own_labels(data, labels)
    plan = make_plan(data, test, shots, seed, running.cache, names_for(recipe, labels, background))
    check_classes(recipe, plan.classes)
    others = sample_archive(archive, seed, plan.left_out)
    if recipe.submission:
        check_names(plan.unlabelled)
    sets = [plan.train]
    if recipe.refit and plan.val:
        sets.append(with_val(plan.train, plan.val, plan.names))
    plan.announce()
    log.info("Recipe: %s, with %s views.", recipe, recipe.views)
    ready = prepare(recipe, running, sets, plan.names, seed, plan.left_out)

    model = fit_pipeline(ready.pop(0), plan.train, plan.names, seed, plan.left_out, others)
    evaluation = score_plan(model, plan)
    if ready:
        log.info("Refitting with the %s val photos added.", f"{len(sets[1]) - len(sets[0]):,}")
        model = fit_pipeline(ready.pop(), sets[1], plan.names, seed, plan.left_out, others)
    warn_unless_it_knows_none(model)
    unlabelled = Predictions(
        model.stream(plan.unlabelled, plan.left_out) if plan.unlabelled else ()
    )
    if recipe.submission and not unlabelled:
        log.warning("There is no submission, because there are no unlabelled test photos.")

    if out is not None:
        model.save(Path(out, FILE_NAME), force=force)
        save_evaluation(evaluation, Path(out))
        for name in (UNLABELLED, SUBMISSION):  # those of a replaced run would pass for this one's
            Path(out, name).unlink(missing_ok=True)
        if unlabelled:
            save_predictions(unlabelled, model.events, Path(out, UNLABELLED), "jsonl")
        if unlabelled and recipe.submission:
            closed = (replace(row, scores=row.closed_scores) for row in unlabelled)
            save_predictions(closed, model.classes, Path(out, SUBMISSION), "chalearn")
    return Run(model, evaluation, unlabelled)
