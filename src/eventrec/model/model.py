"""A fitted recipe."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import torch

from eventrec.files import StrPath, check_writable, fingerprint
from eventrec.model.explain import Cues, Explainer
from eventrec.model.file import FILE_NAME, Fitted, read_model, write_model
from eventrec.model.pipeline import Encoded, Weights
from eventrec.model.recipe import Recipe
from eventrec.photos.find import LeftOut, find_photos

SCORED_TOGETHER = 32


@dataclass(frozen=True)
class Prediction:
    """A photo's event with the scores of all classes, or else why it couldn't be read."""

    path: Path
    label: str | None = None  # None when the photo fits no class
    score: float | None = None  # the highest of `scores`
    scores: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    in_training: bool = False  # whether the model was fitted on a file with the same bytes
    objects: Cues = field(default_factory=dict)  # with `explain`
    scenes: Cues = field(default_factory=dict)

    @property
    def likeliest(self) -> str | None:
        """The class with the highest score, whether or not the photo fits it."""
        return max(self.scores, key=self.scores.__getitem__, default=None)


class Model(Fitted):
    @property
    def recipe(self) -> Recipe:
        return self.pipeline.recipe

    def predict(
        self,
        photos: StrPath | Iterable[StrPath],
        *,
        raw: bool = False,
        reject: bool = True,
        explain: bool = False,
    ) -> list[Prediction]:
        """A prediction for each photo in the files and folders.

        Scores are probabilities, or with `raw` the classifier's own values. Without `reject`,
        every photo gets its likeliest class. `explain` adds the objects and scenes in it.
        """
        paths = find_photos(photos, left_out := LeftOut())
        return list(self.stream(paths, left_out, raw=raw, reject=reject, explain=explain))

    def stream(
        self,
        paths: Sequence[Path],
        left_out: LeftOut | None = None,
        *,
        raw: bool = False,
        reject: bool = True,
        explain: bool = False,
        title: str = "Predicting",
    ) -> Iterator[Prediction]:
        """Predictions for exactly these files, in order, as they are made."""
        explainer = Explainer(self.pipeline, self.head.widths) if explain else None
        seen, left_out = set(self.fingerprints.tolist()), left_out or LeftOut()

        def predict(photo: Encoded, scores: dict[str, float], fits: bool) -> Prediction:
            path = Path(paths[photo.index])
            if photo.vector is None:
                left_out.skip(path, str(photo.error))
                return Prediction(path, error=photo.error)
            best = max(scores, key=scores.__getitem__)
            label = None if reject and (best == self.background or not fits) else best
            cues = explainer(photo.vector) if explainer else ()
            known = fingerprint(photo.digest) in seen
            return Prediction(path, label, scores[best], scores, None, known, *cues)

        return (predict(*scored) for scored in self._scored(paths, raw, title))

    def _scored(
        self, paths: Sequence[Path], raw: bool, title: str
    ) -> Iterator[tuple[Encoded, dict[str, float], bool]]:
        with self.pipeline.cache() as cache:
            encoded = self.pipeline.encode(self.pipeline.extractor(cache), paths, title)
            while photos := list(islice(encoded, SCORED_TOGETHER)):
                vectors = [photo.vector for photo in photos if photo.vector is not None]
                results = self.head.scores(torch.stack(vectors), raw) if vectors else ()
                rows = zip(*(result.tolist() for result in results), strict=True)
                for photo in photos:
                    scores, fits = ((), False) if photo.vector is None else next(rows)
                    yield photo, dict(zip(self.classes, scores, strict=False)), fits

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """Write the model file, atomically. An existing file is replaced only with `force`."""
        check_writable(Path(path), force)
        write_model(Path(path), self)


def load(
    path: StrPath,
    *,
    weights: Weights = None,
    device: str = "auto",
    precision: str = "auto",
    cache: bool = True,
) -> Model:
    """Open a model file, or the one in a run's folder.

    `weights` says where the file that the model was fitted with is now.
    """
    file = Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)
    return Model(**vars(read_model(file, weights, device, precision, cache)))
