"""Scoring a model on labelled photos (section 4.1)."""

import html
import json
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from eventrec.errors import EventrecError, listed
from eventrec.evaluation.scored import Scored, true_classes
from eventrec.files import atomic
from eventrec.model.model import Model
from eventrec.model.prediction import Prediction, Predictions
from eventrec.photos.find import LeftOut
from eventrec.photos.label_file import Entry
from eventrec.recipes.recipe import Recipe
from eventrec.terminal import counted

ENOUGH_PHOTOS, ENOUGH_A_CLASS = 30, 5  # with fewer, a figure is mostly chance


@dataclass(repr=False)
class Evaluation:
    """mAP, accuracy and calibration are of the closed scores, which choose among the classes."""

    split: str
    map: float  # the mean of `per_class`
    accuracy: float  # of the likeliest class, on the photos that show one of the classes
    calibration_error: float
    precision: float  # the share of the given labels that are right
    recall: float  # the share of the events' photos that get their label
    f1: float
    open_map: float  # of the scores that allow for none
    per_class: dict[str, float]  # average precision, for each class with a photo in the split
    chalearn_map: float
    chalearn_per_class: dict[str, float]
    photos_per_class: dict[str, int]
    counted_as_none: dict[str, int]  # the photos of each class that the model lacks
    cautions: list[str]  # which figures rest on too few photos
    predictions: Predictions
    labels: list[str]  # the true one for each prediction
    left_out: LeftOut
    recipe: dict[str, Any]
    scored: Scored = field(compare=False)
    near_duplicates: dict[Path, Path] = field(default_factory=dict)  # each with its training copy

    @property
    def photos(self) -> int:
        return len(self.scored.truth)

    @property
    def also_in_training(self) -> int:
        return sum(prediction.in_training for prediction in self.predictions)

    @property
    def none(self) -> int:
        """The photos that get no label."""
        return sum(not (prediction.label or prediction.error) for prediction in self.predictions)

    def records(self) -> list[dict[str, Any]]:
        """A flat record for each scored photo, for `pandas.DataFrame`."""
        pairs = zip(self.predictions, self.labels, strict=True)
        return [
            {"path": str(row.path), "split": self.split, "true_label": label} | row.record()
            for row, label in pairs
        ]

    def __repr__(self) -> str:
        return (
            f"<Evaluation on {counted(self.photos, 'photo')} ({self.split}): "
            f"mAP {100 * self.map:.1f}, accuracy {100 * self.accuracy:.1f}, "
            f"labels' F1 {100 * self.f1:.1f}>"
        )

    def _repr_html_(self) -> str:
        from eventrec.evaluation.report.scores import framed_report  # which imports this module

        return html.escape(repr(self)) + framed_report(self.scored, self, self)

    def save(self, path: Path) -> None:
        figures = ("map", "chalearn_map", "accuracy", "calibration_error")
        of_labels = ("precision", "recall", "f1", "open_map", "counted_as_none", "cautions")
        fields = (*figures, *of_labels, "split", "photos", "none", "also_in_training")
        tables = ("per_class", "chalearn_per_class", "photos_per_class", "recipe")
        record = {name: getattr(self, name) for name in fields + tables}
        record["skipped"] = {str(file): why for file, why in self.left_out.skipped.items()}
        record["near_duplicates"] = {str(a): str(b) for a, b in self.near_duplicates.items()}
        record["unsupported"] = dict(self.left_out.unsupported)
        with atomic(path) as partial:
            partial.write_text(json.dumps(record, indent=2) + "\n")


def score(model: Model, split: str, photos: Sequence[Entry], left_out: LeftOut) -> Evaluation:
    predictions = list(model.stream([entry.path for entry in photos], left_out, title="Scoring"))
    labels = [str(entry.label) for entry in photos]
    return score_predictions(
        model.recipe, model.classes, model.background, split, predictions, labels, left_out
    )


def score_predictions(
    recipe: Recipe,
    classes: Sequence[str],
    background: str | None,
    split: str,
    predictions: list[Prediction],
    true_labels: list[str],
    left_out: LeftOut,
) -> Evaluation:
    """A true label that is none of the classes counts as none."""
    read = [(label, p) for label, p in zip(true_labels, predictions, strict=True) if not p.error]
    labels, rows = [label for label, _ in read], [row for _, row in read]
    truth = true_classes(labels, classes, background)
    if not set(labels) & set(classes):
        raise EventrecError(f"None of the {split} photos can be read, so there is no score.")

    open_scores = np.array([[row.scores.get(name, 0) for name in classes] for row in rows])
    if background:
        open_scores[:, classes.index(background)] = 1 - open_scores.sum(1)
    with_none = Scored(recipe, classes, [row.path for row in rows], truth, open_scores)
    scored = with_none  # with one class, every closed score is 1 and ranks nothing
    if len(classes) > 1:
        scored = replace(scored, scores=np.array([[*row.closed_scores.values()] for row in rows]))
    names = [classes[number] for number in scored.shown]
    usual, theirs = scored.average_precisions()[:, :, 0].T
    counts = {classes[number]: int((truth == number).sum()) for number in scored.shown}

    events = set(classes) - {background}
    given = sum(row.label is not None for row in rows)
    wanted = sum(label in events for label in labels)
    right = sum(row.label == label for label, row in read)
    return Evaluation(
        split=split,
        map=float(usual.mean()),
        chalearn_map=float(theirs.mean()),
        accuracy=float(scored.accuracy()[0]),
        calibration_error=scored.calibration_error(),
        precision=right / max(given, 1),
        recall=right / max(wanted, 1),
        f1=2 * right / max(given + wanted, 1),
        open_map=float(with_none.average_precisions()[:, 0].mean()),
        per_class=dict(zip(names, usual.tolist(), strict=True)),
        chalearn_per_class=dict(zip(names, theirs.tolist(), strict=True)),
        photos_per_class=counts,
        counted_as_none=lacking(labels, classes),
        cautions=_cautions(counts, wanted, len(rows) - wanted),
        predictions=Predictions(predictions),
        labels=true_labels,
        left_out=left_out,
        recipe=recipe.to_dict(),
        scored=replace(scored, background=background),
    )


def lacking(labels: Iterable[str], classes: Collection[str]) -> dict[str, int]:
    """How many photos have each label that is none of the classes."""
    counts = Counter(labels)
    return {label: counts[label] for label in sorted(counts) if label not in classes}


def _cautions(photos_per_class: dict[str, int], of_events: int, of_none: int) -> list[str]:
    cautions = []
    thin = [name for name, count in photos_per_class.items() if count < ENOUGH_A_CLASS]
    if of_events < ENOUGH_PHOTOS:
        cautions.append(
            f"These figures rest on only {counted(of_events, 'photo')} of the events, "
            f"which is too few to trust; score at least {ENOUGH_PHOTOS}."
        )
    elif thin:
        cautions.append(f"The AP of {listed(thin)} rests on fewer than {ENOUGH_A_CLASS} photos.")
    if of_none < ENOUGH_PHOTOS:
        how_many = f"Only {of_none} of the scored photos" if of_none else "No scored photo"
        cautions.append(
            f"{how_many} {'show' if of_none > 1 else 'shows'} none of the events, so expect "
            "lower precision on a real archive; to measure it, add a folder of unrelated photos."
        )
    return cautions
