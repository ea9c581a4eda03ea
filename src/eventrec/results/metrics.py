"""Scoring a model on labelled photos (section 4.1)."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eventrec.errors import EventrecError
from eventrec.files import atomic
from eventrec.model.model import Model, Prediction
from eventrec.photos.find import LeftOut
from eventrec.photos.label_file import Entry


@dataclass
class Evaluation:
    split: str
    map: float  # the mean of `per_class`
    accuracy: float
    per_class: dict[str, float]  # average precision, for each class with a photo in the split
    photos_per_class: dict[str, int]
    predictions: list[Prediction]
    left_out: LeftOut
    recipe: dict[str, Any]

    @property
    def photos(self) -> int:
        return sum(self.photos_per_class.values())

    @property
    def also_in_training(self) -> int:
        return sum(prediction.in_training for prediction in self.predictions)

    def save(self, path: Path) -> None:
        fields = ("map", "accuracy", "split", "photos", "also_in_training", "per_class")
        record = {name: getattr(self, name) for name in (*fields, "photos_per_class", "recipe")}
        record["skipped"] = {str(file): why for file, why in self.left_out.skipped.items()}
        record["unsupported"] = dict(self.left_out.unsupported)
        with atomic(path) as partial:
            partial.write_text(json.dumps(record, indent=2) + "\n")


def average_precision(truth: NDArray[np.bool_], scores: NDArray[np.float64]) -> float:
    """The mean, over the true photos, of the precision at their score. Ties share one threshold."""
    order = np.argsort(-scores, kind="stable")
    reached = np.searchsorted(-scores[order], -scores[truth], side="right")
    return float(np.mean(truth[order].cumsum()[reached - 1] / reached))


def score(model: Model, split: str, photos: Sequence[Entry], left_out: LeftOut) -> Evaluation:
    predictions = list(model.stream([entry.path for entry in photos], left_out, title="Scoring"))
    pairs = [(str(e.label), p) for e, p in zip(photos, predictions, strict=True) if not p.error]
    if not pairs:
        raise EventrecError(f"None of the {split} photos can be read, so there is no score.")
    truth = np.array([label for label, _ in pairs])
    counts = dict(sorted(Counter(label for label, _ in pairs).items()))
    per_class = {
        name: average_precision(truth == name, np.array([p.scores[name] for _, p in pairs]))
        for name in counts
    }
    return Evaluation(
        split=split,
        map=float(np.mean(list(per_class.values()))),
        accuracy=float(np.mean([label == p.label for label, p in pairs])),
        per_class=per_class,
        photos_per_class=counts,
        predictions=predictions,
        left_out=left_out,
        recipe=model.recipe.to_dict(),
    )
