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
from eventrec.files import StrPath
from eventrec.fitting.encoders import fit_encoders
from eventrec.fitting.encoding import encode_all
from eventrec.fitting.fit import fit_pipeline, names_for, prepare
from eventrec.fitting.int8 import quantised
from eventrec.fitting.training_photos import check_seed
from eventrec.inference.options import RunOptions, Weights
from eventrec.model.opening import open_pipeline, refuse_finetuning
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

    def _recipe(self, classifier: str | None = None) -> Recipe:
        check_seed(self.seed)
        return make_recipe(
            self.recipe,
            backbone=self.backbone,
            tap=self.tap,
            normalizer=self.normalizer,
            encoder=self.encoder,
            classifier=classifier,
            views=self.views,
            settings=self.settings,
        )

    def _options(self) -> RunOptions:
        return RunOptions(self.device, self.precision, self.cache, self.weights)


@dataclass(eq=False, repr=False)
class EventClassifier(ClassifierMixin, _OnPhotos):  # type: ignore[misc]
    """A whole recipe. After `fit`, `model_` is the eventrec model, which can be saved."""

    classifier: str | None = None
    labels: Labels | None = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        paths, y = _paths(X), column_or_1d(y)
        check_consistent_length(paths, y)
        recipe, left_out = self._recipe(self.classifier), _Strict()
        self.classes_ = np.unique(y)
        train = [Entry(path, str(label)) for path, label in zip(paths, np.asarray(y), strict=True)]
        names = names_for(recipe, self.labels, None).among([*map(str, self.classes_)])
        (pipeline,) = prepare(recipe, self._options(), [train], names, self.seed, left_out)
        self.model_ = fit_pipeline(pipeline, train, names, self.seed, left_out)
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
        recipe, paths = self._recipe(), _paths(X)
        refuse_finetuning(recipe)
        pipeline = quantised(open_pipeline(recipe, self._options()), paths, self.seed, _Strict())
        with pipeline.cache() as cache:
            self.pipeline_ = fit_encoders(pipeline, pipeline.extractor(cache), paths, self.seed)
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
