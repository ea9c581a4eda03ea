"""`run` and `evaluate`. Each checks all that it can before it starts any long work."""

from dataclasses import dataclass
from pathlib import Path

from eventrec.errors import EventrecError
from eventrec.features.engine import Hardware
from eventrec.files import StrPath, check_writable
from eventrec.model.file import FILE_NAME
from eventrec.model.fit import choose_training, fit_pipeline
from eventrec.model.model import Model, Prediction
from eventrec.model.pipeline import Pipeline, Weights
from eventrec.model.recipe import Recipe
from eventrec.model.resolve import make_recipe
from eventrec.photos.find import LeftOut
from eventrec.photos.labelled import check_known, read_entries, read_set, training_classes
from eventrec.photos.split import split
from eventrec.results.exports import save_predictions
from eventrec.results.metrics import Evaluation, score
from eventrec.terminal import counted, log

METRICS, PREDICTIONS, UNLABELLED = "metrics.json", "predictions.jsonl", "unlabelled.jsonl"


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
    out: StrPath | None = None,
    force: bool = False,
    refit: bool = False,
    weights: Weights = None,
    shots: int | None = None,
    seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
    cache: bool = True,
) -> Run:
    """Fit a recipe and score it on `test`, else the set's test or val, else a seeded split.

    With `refit`, the model is then fitted again with the val or held-out photos added.
    With `out`, the model, metrics and predictions are written to that folder.
    """
    _check_out(out, force, FILE_NAME, METRICS, PREDICTIONS, UNLABELLED)
    left_out = LeftOut()
    photos = read_set(Path(data), left_out)
    if test is not None:
        given = read_entries(Path(test), left_out)
        photos.test = next(
            (part for name in ("test", "val") if (part := [e for e in given if e.split == name])),
            given,
        )
    pipeline = Pipeline(make_recipe(recipe), Hardware.choose(device, precision), cache)
    supplied = pipeline.users_weights(weights)
    if not photos.train:
        raise EventrecError(f"{data} has no labelled training photos; add a train folder.")
    training_classes(photos.train, left_out)
    if not (held_out := photos.held_out()):
        usable = [entry for entry in photos.train if entry.path not in left_out.skipped]
        photos.train, photos.val = split(usable, seed)
        held_out = ("held-out", photos.val)
        if not photos.val:
            raise EventrecError(
                f"{data} has too few different photos to hold any out for a score; "
                "give a class a second photo, or use --test."
            )
    name, scored = held_out
    train = choose_training(photos.train, shots, seed)
    classes = training_classes(train, left_out)
    check_known(scored, classes, name)
    log.info(
        "%s of %d classes for training, and %s %s for scoring.",
        *(counted(len(train), "photo"), len(classes), f"{len(scored):,}", name),
    )

    pipeline.find_weights(supplied)
    model = fit_pipeline(pipeline, train, seed, left_out)
    evaluation = score(model, name, scored, left_out)
    if refit and photos.val:
        model = fit_pipeline(pipeline, train + photos.val, seed, left_out)
    rest = [entry.path for entry in photos.test if not entry.label]
    unlabelled = list(model.stream(rest, left_out)) if rest else []

    if out is not None:
        model.save(Path(out, FILE_NAME), force=force)
        _save(evaluation, model, Path(out))
        if unlabelled:
            save_predictions(unlabelled, model.classes, Path(out, UNLABELLED), "jsonl")
        else:  # one from a replaced run would pass for this model's
            Path(out, UNLABELLED).unlink(missing_ok=True)
    return Run(model, evaluation, unlabelled)


def evaluate(
    model: Model, data: StrPath, *, out: StrPath | None = None, force: bool = False
) -> Evaluation:
    """Score a model on the set's test split, else its val split, else all of it."""
    _check_out(out, force, METRICS, PREDICTIONS)
    left_out = LeftOut()
    photos = read_set(Path(data), left_out)
    name, scored = photos.held_out() or ("all", photos.train)
    if not scored:
        raise EventrecError(f"No photo in {data} has a label; `eventrec predict` needs none.")
    check_known(scored, model.classes, "given" if name == "all" else name)
    evaluation = score(model, name, scored, left_out)
    if out is not None:
        _save(evaluation, model, Path(out))
    return evaluation


def _check_out(out: StrPath | None, force: bool, *names: str) -> None:
    for name in names if out is not None else ():
        check_writable(Path(out or "", name), force)


def _save(evaluation: Evaluation, model: Model, out: Path) -> None:
    evaluation.save(out / METRICS)
    save_predictions(evaluation.predictions, model.classes, out / PREDICTIONS, "jsonl")
