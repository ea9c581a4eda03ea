"""A recipe's streams, made ready to turn photos into vectors."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from eventrec.errors import UsageError, listed, unknown
from eventrec.files import StrPath
from eventrec.inference.backbone import Source
from eventrec.inference.cache import Cache
from eventrec.inference.extractor import Extractor
from eventrec.inference.hardware import Hardware
from eventrec.inference.ray import cluster
from eventrec.inference.ray.extractor import RemoteExtractor
from eventrec.model.stream import Chain
from eventrec.photos.find import must_exist
from eventrec.recipes.recipe import Recipe, Stream
from eventrec.recipes.resolve import create, layers_of
from eventrec.recipes.tuned import Tuned, is_tuned_file
from eventrec.terminal import counted, log, progress

# A file for the only backbone, or files by backbone name.
Weights = StrPath | Mapping[str, StrPath] | None


@dataclass
class Encoded:
    """A photo's streams side by side (D,), each of unit length; or else why it has none."""

    index: int
    digest: str
    vector: Tensor | None
    error: str | None


class Pipeline:
    """`tuned` has the networks of streams that are fine-tuned already, by stream number."""

    def __init__(
        self,
        recipe: Recipe,
        hardware: Hardware,
        use_cache: bool,
        tuned: Mapping[int, Tuned] | None = None,
    ):
        self.recipe, self.hardware, self.use_cache = recipe, hardware, use_cache
        self.widths: list[int] = []  # of each stream's vector, once a photo has been encoded
        # Training and scoring are one job, so neither evicts the other's cache entries.
        self._started = time.time_ns()
        sources: dict[str, Source] = {}
        self.chains = []
        for number, stream in enumerate(recipe.streams):
            net = (tuned or {}).get(number)
            if (key := repr((stream.backbone, stream.finetune))) not in sources:
                sources[key] = self._source(stream, net)
            chain = Chain(stream, sources[key], net.layers if net else layers_of(stream))
            chain.source.layers = list(dict.fromkeys(chain.source.layers + chain.layers))
            self.chains.append(chain)

    @property
    def sources(self) -> list[Source]:
        return list(dict.fromkeys(chain.source for chain in self.chains))

    def tuned_on(self) -> list[Tensor]:
        """The fingerprints of the photos that each fine-tuned network has seen."""
        nets = [source.backbone for source in self.sources]
        return [net.state["fingerprints"] for net in nets if isinstance(net, Tuned)]

    def _source(self, stream: Stream, net: Tuned | None) -> Source:
        choice = stream.backbone
        if net is None and is_tuned_file(choice.name):
            net = Tuned.read(Path(choice.name))
        return Source(choice.name, choice.options, net or create("backbone", choice), self.hardware)

    def with_tuned(self, tuned: Mapping[int, Tuned]) -> "Pipeline":
        """A new pipeline with these networks, which shares this one's other sources."""
        other = Pipeline(self.recipe, self.hardware, self.use_cache, tuned)
        for number, chain in enumerate(other.chains):
            if number not in tuned:
                chain.source = self.chains[number].source
            elif not chain.source.sha256:
                chain.source.find_weights(None)
        return other

    def users_weights(self, weights: Weights) -> dict[str, Path]:
        """The user's files by backbone name, checked."""
        names = list(dict.fromkeys(source.name for source in self.sources))
        if weights is not None and not isinstance(weights, Mapping):
            if len(names) > 1:
                raise UsageError(
                    f"Say which of {listed(names)} the weights are for: BACKBONE=PATH."
                )
            weights = {names[0]: weights}
        for name, path in (weights or {}).items():
            if name not in names:
                raise unknown("backbone in this recipe", name, names)
            must_exist(Path(path))
        return {name: Path(path).absolute() for name, path in (weights or {}).items()}

    def find_weights(self, supplied: Mapping[str, Path]) -> None:
        for source in self.sources:
            source.find_weights(supplied.get(source.name))

    def without_labels(self, weights: Weights) -> None:
        """Make it ready for a job that has no labels."""
        if self.recipe.finetune:
            raise UsageError("Fine-tuning needs labels; fit with `eventrec run`, then use --model.")
        self.find_weights(self.users_weights(weights))

    def refuse_int8(self) -> None:
        """For a job that fits nothing. A recipe's own int8 gives way to `auto` instead."""
        asked = self.hardware.precision == "int8" and not self.hardware.auto
        if asked and not any(source.runner.quantised for source in self.sources):
            raise UsageError(
                "int8 is calibrated on training photos; fit a model with "
                "`eventrec run --precision int8`, or drop --precision."
            )

    @contextmanager
    def cache(self) -> Iterator[Cache | None]:
        if not self.use_cache:
            yield None
            return
        with closing(Cache(started=self._started)) as cache:
            yield cache

    def extractor(self, cache: Cache | None) -> Extractor:
        if ray := cluster.current.get():
            return RemoteExtractor(self.sources, self.recipe.views, cache, ray)
        return Extractor(self.sources, self.recipe.views, cache)

    def encode(self, extractor: Extractor, paths: Sequence[Path], title: str) -> Iterator[Encoded]:
        """Each photo's vector, on the CPU, in the order of `paths`."""
        ready: dict[int, Encoded] = {}
        done = 0
        with progress(title, len(paths)) as advance:
            for batch in extractor.batches(paths):
                vectors: Sequence[Tensor | None] = [None]
                if batch.maps:
                    parts = [chain.encode(batch) for chain in self.chains]
                    self.widths = [part.shape[1] for part in parts]
                    vectors = torch.cat(parts, dim=1).cpu().unbind()
                for photo, vector in zip(batch.photos, vectors, strict=True):
                    ready[photo.index] = Encoded(photo.index, photo.digest, vector, photo.error)
                advance(len(batch.photos))
                while done in ready:
                    yield ready.pop(done)
                    done += 1
        log.info(
            "%s: %s in %.1f s; the network ran on %s.",
            title,
            counted(len(paths), "photo"),
            time.monotonic() - extractor.started,
            f"{extractor.network_runs:,}" if extractor.network_runs else "none",
        )
