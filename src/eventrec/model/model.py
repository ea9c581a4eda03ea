"""A fitted recipe."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from eventrec.errors import UsageError, listed
from eventrec.files import StrPath, check_writable, fingerprint
from eventrec.model.explain import Explainer
from eventrec.model.file import write_model
from eventrec.model.head import Head
from eventrec.model.pipeline import Pipeline
from eventrec.model.prediction import Prediction, Predictions
from eventrec.model.scoring import FittedScreen, Scored, score_photos
from eventrec.photos.find import LeftOut
from eventrec.photos.in_memory import AnyPhoto, Source, find_sources, path_of
from eventrec.recipes.recipe import Recipe


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    pipeline: Pipeline  # from photos to vectors
    head: Head  # from vectors to scores
    classes: list[str]
    background: str | None  # the class that means "none"
    fingerprints: Tensor  # of the training photos
    seed: int
    screen: FittedScreen | None = None

    @property
    def recipe(self) -> Recipe:
        return self.pipeline.recipe

    @property
    def events(self) -> list[str]:
        """The classes, without the background."""
        return [name for name in self.classes if name != self.background]

    @property
    def knows_none(self) -> bool:
        """Whether anything taught it what shows none of its events."""
        return self.head.knows_none

    def predict(
        self,
        photos: AnyPhoto | Iterable[AnyPhoto],
        *,
        raw: bool = False,
        reject: bool = True,
        min_score: float | None = None,
        explain: bool = False,
    ) -> Predictions:
        """A prediction for each photo in files, folders, Pillow images, arrays or bytes.

        A score is the probability that the photo shows that event, and the likeliest event is
        the label if it reaches `min_score`, by default the recipe's. Without `reject`, the photo
        is taken to show one of the classes. `raw` gives the classifier's own scores instead.
        `explain` adds the objects and scenes in the photo.
        """
        left_out = LeftOut()
        paths = find_sources(photos, left_out)
        return Predictions(
            self.stream(
                paths, left_out, raw=raw, reject=reject, min_score=min_score, explain=explain
            )
        )

    def stream(
        self,
        paths: Sequence[Source],
        left_out: LeftOut | None = None,
        *,
        raw: bool = False,
        reject: bool = True,
        min_score: float | None = None,
        explain: bool = False,
        title: str = "Predicting",
    ) -> Iterator[Prediction]:
        """Predictions for exactly these files, in order, as they are made."""
        stages = self.stages(reject)
        explainers = {m: Explainer(m.pipeline, m.head.widths) for m in stages if explain}
        seen, left_out = set(self.fingerprints.tolist()), left_out or LeftOut()
        cut = self.least_score(reject, min_score)

        def predict(source: Source, scored: Scored) -> Prediction:
            (photo, row, scorer), path = scored, path_of(source)
            if photo.vector is None or row is None:
                left_out.skip(path, str(photo.error))
                return Prediction(path, error=photo.error)
            scores = closed = self._by_name(row.closed)
            if reject:
                scores = self._by_name(row.open)
                scores.pop(self.background or "", None)
            best = max(scores, key=scores.__getitem__)
            label = best if scores[best] >= cut else None
            if raw:
                scores = self._by_name(row.raw)
            objects, scenes = explainers[scorer](photo.vector) if explain else ({}, {})
            known = fingerprint(photo.digest) in seen
            score = max(scores.values())
            return Prediction(path, label, score, scores, None, known, objects, scenes, closed)

        rows = score_photos(stages, paths, title, cut)
        return (predict(path, row) for row, path in zip(rows, paths, strict=True))

    def __repr__(self) -> str:
        return f"<Model of {listed(self.classes)}: {self.recipe}>"

    def stages(self, reject: bool = True) -> list[Model]:
        """The models that a photo may pass through: any screens, quickest first, then this one."""
        return [*self.screen.model.stages(), self] if self.screen and reject else [self]

    def least_score(self, reject: bool = True, min_score: float | None = None) -> float:
        """What a label needs, with these arguments to `predict`."""
        if min_score is None:
            return self.recipe.min_score if reject and self.knows_none else 0
        if not 0 <= min_score <= 1:
            raise UsageError(f"The least score is a probability, from 0 to 1, unlike {min_score}.")
        return min_score

    def _by_name(self, scores: Tensor) -> dict[str, float]:
        return dict(zip(self.classes, scores.tolist(), strict=True))

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """Write the model file, atomically. An existing file is replaced only with `force`."""
        check_writable(Path(path), force)
        write_model(Path(path), self)
