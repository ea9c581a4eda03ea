"""A fitted recipe: it predicts, and it is saved and loaded."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor

from eventrec.errors import EventrecError
from eventrec.features.engine import Hardware
from eventrec.files import StrPath, check_writable
from eventrec.model.file import FILE_NAME, Header, StreamRecord, read_model, write_model
from eventrec.model.pipeline import Pipeline, Weights
from eventrec.model.recipe import Choice, Recipe
from eventrec.model.resolve import create
from eventrec.photos.find import LeftOut, find_photos
from eventrec.plugin import Classifier, State
from eventrec.plugin.hooks import Kind
from eventrec.plugin.registry import registry

SCORED_TOGETHER = 64


@dataclass(frozen=True)
class Prediction:
    """A photo's likeliest class with the scores of all, or else why it has none."""

    path: Path
    label: str | None = None
    score: float | None = None
    scores: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    in_training: bool = False  # whether the model was fitted on a file with the same bytes


def fingerprint(digest: str) -> int:
    return int(digest[:15], 16)


@dataclass
class Model:
    pipeline: Pipeline
    classifier: Classifier
    classes: list[str]
    temperature: float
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
                rows = iter(self._scores([p.vector for p in photos if p.vector is not None], raw))
                for photo in photos:
                    path = paths[photo.index]
                    if photo.error:
                        left_out.skip(path, photo.error)
                        yield Prediction(path, error=photo.error)
                        continue
                    scores = dict(zip(self.classes, next(rows), strict=True))
                    label = max(scores, key=scores.__getitem__)
                    known = fingerprint(photo.digest) in seen
                    yield Prediction(path, label, scores[label], scores, in_training=known)

    def _scores(self, vectors: list[Tensor], raw: bool) -> list[list[float]]:
        if not vectors:
            return []
        scores = self.classifier.scores(torch.stack(vectors)).double()
        return (scores if raw else (scores / self.temperature).softmax(1)).tolist()

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """Write the model file, atomically. An existing file is replaced only with `force`."""
        check_writable(Path(path), force)
        tensors = {"fingerprints": self.fingerprints} | _under("classifier", self.classifier.state)
        streams = []
        for s, chain in enumerate(self.pipeline.chains):
            for e, encoder in enumerate(chain.encoders):
                tensors |= _under(f"streams.{s}.encoders.{e}", encoder.state)
            source = chain.source
            supplied = str(source.weights) if source.user_supplied else None
            streams.append(StreamRecord(chain.layers, len(chain.encoders), source.sha256, supplied))
        header = Header(
            recipe=self.recipe.to_dict(),
            classes=self.classes,
            streams=streams,
            packages={
                f"{kind} {choice.name}": registry().find(kind, choice.name).package
                for kind, choice in _components(self.recipe)
            },
            precision=self.pipeline.hardware.precision,
            temperature=self.temperature,
            seed=self.seed,
        )
        write_model(Path(path), header, tensors)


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
    path = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
    header, tensors = read_model(path)
    recipe = Recipe.from_dict(header.recipe)
    for kind, choice in _components(recipe):
        if not registry().offers(kind, choice.name):
            package = header.packages.get(f"{kind} {choice.name}")
            raise EventrecError(f"{path} needs the {kind} '{choice.name}'; install {package}.")
    pipeline = Pipeline(recipe, Hardware.choose(device, precision, header.precision), cache)
    _restore_weights(pipeline, header.streams, weights)
    for s, (chain, record) in enumerate(zip(pipeline.chains, header.streams, strict=True)):
        chain.encoders = [chain.new_encoder() for _ in range(record.encoders)]
        for e, encoder in enumerate(chain.encoders):
            state = _inside(f"streams.{s}.encoders.{e}", tensors)
            encoder.state = {name: t.to(pipeline.hardware.device) for name, t in state.items()}
    classifier = create("classifier", recipe.classifier)
    classifier.state = _inside("classifier", tensors)
    seen = tensors["fingerprints"]
    return Model(pipeline, classifier, header.classes, header.temperature, seen, header.seed)


def _restore_weights(pipeline: Pipeline, records: list[StreamRecord], weights: Weights) -> None:
    """Find the very weights and layers that the model was fitted with."""
    supplied = pipeline.users_weights(weights)
    pairs = list(zip(pipeline.chains, records, strict=True))
    for chain, record in pairs:
        name = chain.source.name
        if (
            record.weights_path
            and not supplied.setdefault(name, Path(record.weights_path)).exists()
        ):
            raise EventrecError(
                f"The model was fitted with the weights in {record.weights_path}, which is gone; "
                f"say where that file is with --weights {name}=PATH."
            )
    pipeline.find_weights(supplied)
    for chain, record in pairs:
        if chain.source.sha256 != record.weights_sha256:
            raise EventrecError(
                f"{chain.source.weights} is not the file that the model's {chain.source.name} was "
                f"fitted with (SHA-256 {record.weights_sha256}); pass that one with --weights."
            )
        if chain.layers != record.layers:
            raise EventrecError(
                f"The model was fitted on {', '.join(record.layers)} of {chain.source.name}, but "
                f"its tap now gives {', '.join(chain.layers)}; fit it again."
            )


def _components(recipe: Recipe) -> list[tuple[Kind, Choice]]:
    chosen = [pair for stream in recipe.streams for pair in stream.choices().items()]
    return [*chosen, ("classifier", recipe.classifier)]


def _under(prefix: str, state: State) -> State:
    return {f"{prefix}.{name}": tensor for name, tensor in state.items()}


def _inside(prefix: str, tensors: State) -> State:
    start = f"{prefix}."
    return {name.removeprefix(start): t for name, t in tensors.items() if name.startswith(start)}
