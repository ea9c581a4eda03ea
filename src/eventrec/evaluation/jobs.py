"""`run`, `evaluate` and `finetune`. Each checks all that it can before any long work."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from eventrec.errors import EventrecError, UsageError
from eventrec.evaluation.metrics import Evaluation, score
from eventrec.evaluation.plan import Plan, make_plan
from eventrec.evaluation.report.scores import REPORT, write_report
from eventrec.files import StrPath, check_writable
from eventrec.fitting.archive import Archive, sample_archive
from eventrec.fitting.fit import fit_pipeline, names_for, prepare, warn_unless_it_knows_none
from eventrec.fitting.training_photos import with_val
from eventrec.inference.options import RunKeywords, RunOptions
from eventrec.model.exports.chalearn import check_names
from eventrec.model.exports.predictions import save_predictions
from eventrec.model.file import FILE_NAME
from eventrec.model.model import Model, Prediction
from eventrec.model.opening import check_options
from eventrec.photos.find import LeftOut
from eventrec.photos.labelled import check_scored, read_set
from eventrec.recipes.defaults import defaults
from eventrec.recipes.recipe import Choice, Recipe, Stream
from eventrec.recipes.resolve import make_recipe
from eventrec.recipes.tuned import EVENTS, SUFFIX, is_tuned_file
from eventrec.terminal import log
from eventrec.words.lists import Labels

METRICS, PREDICTIONS = "metrics.json", "predictions.jsonl"
UNLABELLED, SUBMISSION = "unlabelled.jsonl", "submission.zip"


@dataclass
class Run:
    model: Model
    evaluation: Evaluation
    unlabelled: list[Prediction]  # for test photos that have no label


def run(
    data: StrPath,
    recipe: Recipe | StrPath = "default",
    *,
    test: StrPath | None = None,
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
    plan = make_plan(data, test, shots, seed, running.cache, names_for(recipe, labels, background))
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
    evaluation = _score(model, plan)
    if ready:
        log.info("Refitting with the %s val photos added.", f"{len(sets[1]) - len(sets[0]):,}")
        model = fit_pipeline(ready.pop(), sets[1], plan.names, seed, plan.left_out, others)
    warn_unless_it_knows_none(model)
    unlabelled = list(model.stream(plan.unlabelled, plan.left_out)) if plan.unlabelled else []
    if recipe.submission and not unlabelled:
        log.warning("There is no submission, because there are no unlabelled test photos.")

    if out is not None:
        model.save(Path(out, FILE_NAME), force=force)
        _save(evaluation, model, Path(out))
        for name in (UNLABELLED, SUBMISSION):  # those of a replaced run would pass for this one's
            Path(out, name).unlink(missing_ok=True)
        if unlabelled:
            save_predictions(unlabelled, model.events, Path(out, UNLABELLED), "jsonl")
        if unlabelled and recipe.submission:
            save_predictions(unlabelled, model.classes, Path(out, SUBMISSION), "chalearn")
    return Run(model, evaluation, unlabelled)


def evaluate(
    model: Model, data: StrPath, *, out: StrPath | None = None, force: bool = False
) -> Evaluation:
    """Score a model on the set's test split, else its val split, else all of it."""
    check_out(out, force, METRICS, PREDICTIONS, REPORT)
    left_out = LeftOut()
    photos = read_set(Path(data), left_out)
    name, scored = photos.held_out() or ("all", photos.train)
    if not scored:
        raise EventrecError(f"No photo in {data} has a label; `eventrec predict` needs none.")
    check_scored(scored, model.classes, "given" if name == "all" else name)
    evaluation = score(model, name, scored, left_out)
    if out is not None:
        _save(evaluation, model, Path(out))
    return evaluation


def finetune(
    data: StrPath,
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
    plan.announce()
    (ready,) = prepare(recipe, running, [plan.train], plan.names, seed, plan.left_out)
    ready.tuned_networks[0].save(Path(output))
    model = fit_pipeline(ready, plan.train, plan.names, seed, plan.left_out)
    return _score(model, plan)


def check_out(out: StrPath | None, force: bool, *names: str) -> None:
    if out is not None:
        for name in names:
            check_writable(Path(out, name), force)


def _score(model: Model, plan: Plan) -> Evaluation:
    evaluation = score(model, plan.split, plan.scored, plan.left_out)
    return replace(evaluation, near_duplicates=plan.near_duplicates)


def _save(evaluation: Evaluation, model: Model, out: Path) -> None:
    evaluation.save(out / METRICS)
    save_predictions(evaluation.predictions, model.events, out / PREDICTIONS, "jsonl")
    write_report(out / REPORT, evaluation.scored, evaluation, evaluation=evaluation)
