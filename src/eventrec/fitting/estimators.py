"""A classifier and a transformer for scikit-learn. X is photos' paths."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from eventrec.errors import EventrecError
from eventrec.evaluation.plan import check_seed
from eventrec.files import StrPath
from eventrec.fitting.encoders import fit_encoders
from eventrec.fitting.fit import encode_all, fit_pipeline, names_for, prepare
from eventrec.fitting.int8 import calibrate
from eventrec.inference.hardware import Hardware
from eventrec.model.pipeline import Pipeline, Weights
from eventrec.photos.find import LeftOut
from eventrec.photos.label_file import Entry
from eventrec.recipes.recipe import Recipe
from eventrec.recipes.resolve import make_recipe
from eventrec.words.lists import Labels


@dataclass(eq=False, repr=False)
class _OnPhotos(BaseEstimator):  # type: ignore[misc]
    """The arguments are those of `make_recipe` and `fit`."""

    recipe: Recipe | StrPath = "default"
    backbone: str | Sequence[str] = ()
    tap: str | Sequence[str] = ()
    normalizer: str | None = None
    encoder: str | None = None
    views: str | None = None
    settings: Mapping[str, Any] | None = None
    seed: int = 0
    weights: Weights = None
    device: str = "auto"
    precision: str = "auto"
    cache: bool = True

    def _pipeline(self, classifier: str | None = None) -> Pipeline:
        check_seed(self.seed)
        names = ("backbone", "tap", "normalizer", "encoder", "views", "settings")
        flags = {name: getattr(self, name) for name in names}
        recipe = make_recipe(self.recipe, classifier=classifier, **flags)
        hardware = Hardware.choose(self.device, self.precision, recipe.precision)
        return Pipeline(recipe, hardware, self.cache)


@dataclass(eq=False, repr=False)
class EventClassifier(ClassifierMixin, _OnPhotos):  # type: ignore[misc]
    """A whole recipe. After `fit`, `model_` is the eventrec model, which can be saved."""

    classifier: str | None = None
    labels: Labels | None = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_consistent_length(paths := _paths(X), y := column_or_1d(y))
        pipeline, left_out, self.classes_ = self._pipeline(self.classifier), _Strict(), np.unique(y)
        train = [Entry(path, str(label)) for path, label in zip(paths, np.asarray(y), strict=True)]
        names = names_for(pipeline.recipe, self.labels, None).among([*map(str, self.classes_)])
        (ready,) = prepare(pipeline, self.weights, [train], names, self.seed, left_out)
        self.model_ = fit_pipeline(ready, train, names, self.seed, left_out)
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        check_is_fitted(self)
        rows = self.model_.stream(_paths(X), _Strict(), reject=False)
        scores = np.array([[row.scores[str(name)] for name in self.classes_] for row in rows])
        shares: NDArray[np.float64] = scores / scores.sum(1, keepdims=True)
        return shares

    def predict(self, X: ArrayLike) -> Any:
        """Each photo's likeliest class; none is rejected."""
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]


class PhotoFeatures(TransformerMixin, _OnPhotos):  # type: ignore[misc]
    """A recipe's fused vectors. `fit` fits its encoders, and uses no labels."""

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        pipeline, paths = self._pipeline(), _paths(X)
        pipeline.without_labels(self.weights)
        calibrate(pipeline, paths, self.seed, _Strict())
        if learning := [chain for chain in pipeline.chains if chain.sample_size]:
            with pipeline.cache() as cache:
                fit_encoders(learning, pipeline.extractor(cache), paths, self.seed)
        self.pipeline_ = pipeline
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float32]:
        check_is_fitted(self)
        weights = self.pipeline_.recipe.weights
        with encode_all(self.pipeline_, _paths(X), "Extracting", _Strict()) as encoded:
            return encoded.rows.select(range(len(weights)), weights).matrix().numpy()


class _Strict(LeftOut):
    def skip(self, path: Path, why: str) -> None:
        raise EventrecError(f"{path} can't be read ({why}); take it out of X.")


def _paths(X: ArrayLike) -> list[Path]:
    return [Path(path) for path in column_or_1d(np.asarray(X, dtype=object))]
