"""Scoring a model on labelled photos (section 4.1)."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from eventrec.errors import EventrecError
from eventrec.files import atomic
from eventrec.model.model import Model, Prediction
from eventrec.photos.find import LeftOut
from eventrec.photos.label_file import Entry
from eventrec.results.precision import average_precisions, calibration_error


@dataclass
class Evaluation:
    split: str
    map: float  # the mean of `per_class`
    accuracy: float  # of the likeliest class, whether or not the photo was found to fit it
    calibration_error: float
    per_class: dict[str, float]  # average precision, for each class with a photo in the split
    chalearn_map: float
    chalearn_per_class: dict[str, float]
    photos_per_class: dict[str, int]
    predictions: list[Prediction]
    labels: list[str]  # the true one for each prediction
    left_out: LeftOut
    recipe: dict[str, Any]
    near_duplicates: dict[Path, Path] = field(default_factory=dict)  # each with its training copy

    @property
    def photos(self) -> int:
        return sum(self.photos_per_class.values())

    @property
    def also_in_training(self) -> int:
        return sum(prediction.in_training for prediction in self.predictions)

    @property
    def none(self) -> int:
        """The photos that fit no class."""
        return sum(not (prediction.label or prediction.error) for prediction in self.predictions)

    def save(self, path: Path) -> None:
        figures = ("map", "chalearn_map", "accuracy", "calibration_error")
        fields = (*figures, "split", "photos", "none", "also_in_training")
        tables = ("per_class", "chalearn_per_class", "photos_per_class", "recipe")
        record = {name: getattr(self, name) for name in fields + tables}
        record["skipped"] = {str(file): why for file, why in self.left_out.skipped.items()}
        record["near_duplicates"] = {str(a): str(b) for a, b in self.near_duplicates.items()}
        record["unsupported"] = dict(self.left_out.unsupported)
        with atomic(path) as partial:
            partial.write_text(json.dumps(record, indent=2) + "\n")


def score(model: Model, split: str, photos: Sequence[Entry], left_out: LeftOut) -> Evaluation:
    predictions = list(model.stream([entry.path for entry in photos], left_out, title="Scoring"))
    pairs = [(str(e.label), p) for e, p in zip(photos, predictions, strict=True) if not p.error]
    if not pairs:
        raise EventrecError(f"None of the {split} photos can be read, so there is no score.")
    truth = np.array([label for label, _ in pairs])
    counts = dict(sorted(Counter(label for label, _ in pairs).items()))
    areas = np.hstack(
        [average_precisions(truth == c, np.array([p.scores[c] for _, p in pairs])) for c in counts]
    )
    right = np.array([label == p.likeliest for label, p in pairs])
    return Evaluation(
        split=split,
        map=float(areas[0].mean()),
        chalearn_map=float(areas[1].mean()),
        accuracy=float(right.mean()),
        calibration_error=calibration_error(np.array([p.score for _, p in pairs]), right),
        per_class=dict(zip(counts, areas[0].tolist(), strict=True)),
        chalearn_per_class=dict(zip(counts, areas[1].tolist(), strict=True)),
        photos_per_class=counts,
        predictions=predictions,
        labels=[str(entry.label) for entry in photos],
        left_out=left_out,
        recipe=model.recipe.to_dict(),
    )
