"""A fitted recipe."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor

from eventrec.files import StrPath, check_writable, fingerprint
from eventrec.model.file import FILE_NAME, read_model, write_model
from eventrec.model.head import Head
from eventrec.model.pipeline import Pipeline, Weights
from eventrec.model.recipe import Recipe
from eventrec.photos.find import LeftOut, find_photos

SCORED_TOGETHER = 32


@dataclass(frozen=True)
class Prediction:
    """A photo's likeliest class with the scores of all, or else why it has none."""

    path: Path
    label: str | None = None
    score: float | None = None
    scores: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    in_training: bool = False  # whether the model was fitted on a file with the same bytes


@dataclass
class Model:
    pipeline: Pipeline
    head: Head
    classes: list[str]
    fingerprints: Tensor  # of the training photos
    seed: int

    @property
    def recipe(self) -> Recipe:
        return self.pipeline.recipe

    def predict(
        self, photos: StrPath | Iterable[StrPath], *, raw: bool = False
    ) -> list[Prediction]:
        """A prediction for each photo in the files and folders.

        Scores are probabilities, or with `raw` the classifier's own values.
        """
        left_out = LeftOut()
        return list(self.stream(find_photos(photos, left_out), left_out, raw=raw))

    def stream(
        self,
        paths: Sequence[Path],
        left_out: LeftOut | None = None,
        *,
        raw: bool = False,
        title: str = "Predicting",
    ) -> Iterator[Prediction]:
        """Predictions for exactly these files, in order, as they are made."""
        seen, left_out = set(self.fingerprints.tolist()), left_out or LeftOut()
        with self.pipeline.cache() as cache:
            encoded = self.pipeline.encode(self.pipeline.extractor(cache), paths, title)
            while photos := list(islice(encoded, SCORED_TOGETHER)):
                vectors = [photo.vector for photo in photos if photo.vector is not None]
                rows = iter(self.head.scores(torch.stack(vectors), raw).tolist() if vectors else ())
                for photo in photos:
                    path = Path(paths[photo.index])
                    if photo.error:
                        left_out.skip(path, photo.error)
                        yield Prediction(path, error=photo.error)
                        continue
                    scores = dict(zip(self.classes, next(rows), strict=True))
                    label = max(scores, key=scores.__getitem__)
                    known = fingerprint(photo.digest) in seen
                    yield Prediction(path, label, scores[label], scores, in_training=known)

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """Write the model file, atomically. An existing file is replaced only with `force`."""
        check_writable(Path(path), force)
        write_model(
            Path(path), self.pipeline, self.head, self.classes, self.fingerprints, self.seed
        )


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
    return Model(*read_model(file, weights, device, precision, cache))
