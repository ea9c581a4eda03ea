"""A recipe's streams, ready to turn photos into vectors. `open_pipeline` makes one."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from eventrec.errors import explain_gpu_memory
from eventrec.inference.backbone import LoadedBackbone
from eventrec.inference.cache import Cache
from eventrec.inference.extractor import Extractor
from eventrec.inference.hardware import Hardware, fastest_float
from eventrec.inference.options import RunOptions
from eventrec.inference.ray.extractor import RayExtractor
from eventrec.model.stream import LoadedStream
from eventrec.photos import decode
from eventrec.photos.in_memory import Source
from eventrec.plugin import Encoder
from eventrec.recipes.recipe import Recipe
from eventrec.recipes.tuned import Tuned
from eventrec.tensors import checksum
from eventrec.terminal import counted, log, progress


@dataclass
class Encoded:
    """A photo's streams side by side (D,), each of unit length; or else why it has none."""

    index: int
    digest: str
    vector: Tensor | None
    widths: Sequence[int]  # of each stream's part of the vector
    error: str | None


@dataclass(frozen=True, eq=False)
class Pipeline:
    """A step of fitting never changes a pipeline: it gives a new one."""

    recipe: Recipe
    options: RunOptions
    streams: Sequence[LoadedStream]
    # When the job began. Training and scoring are one job, so neither evicts the other's entries.
    started: int

    @property
    def backbones(self) -> list[LoadedBackbone]:
        """Each once, though streams may share one."""
        return list(dict.fromkeys(stream.backbone for stream in self.streams))

    @property
    def hardware(self) -> Hardware:
        return self.streams[0].backbone.hardware

    @property
    def needs_fitting(self) -> bool:
        """Whether any stream has an encoder that learns from photos."""
        return any(stream.needs_fitting for stream in self.streams)

    @property
    def tuned_networks(self) -> list[Tuned]:
        components = [backbone.component for backbone in self.backbones]
        return [component for component in components if isinstance(component, Tuned)]

    def with_backbones(self, new: Mapping[LoadedBackbone, LoadedBackbone]) -> Self:
        streams = [replace(s, backbone=new.get(s.backbone, s.backbone)) for s in self.streams]
        return replace(self, streams=streams)

    def in_floating_point(self) -> Self:
        device = self.hardware.device
        hardware = Hardware(device, fastest_float(device), auto=True)
        return self.with_backbones({old: old.running_in(hardware, {}) for old in self.backbones})

    def with_encoders(self, new: Mapping[LoadedStream, Sequence[Encoder]]) -> Self:
        streams = [replace(s, encoders=new.get(s, s.encoders)) for s in self.streams]
        return replace(self, streams=streams)

    @contextmanager
    def cache(self) -> Iterator[Cache | None]:
        if not self.options.cache:
            yield None
            return
        with closing(Cache(started=self.started)) as cache:
            yield cache

    def extractor(self, cache: Cache | None) -> Extractor:
        if self.options.ray:
            return RayExtractor(self.backbones, self.recipe.views, cache, self.options.ray)
        return Extractor(self.backbones, self.recipe.views, cache)

    def encode(self, paths: Sequence[Path], title: str) -> Iterator[Encoded]:
        """Each photo's vector, on the CPU, in the order of `paths`."""
        with self.cache() as cache:
            yield from self.encode_with(self.extractor(cache), paths, title)

    def encode_with(
        self, extractor: Extractor, paths: Sequence[Path], title: str
    ) -> Iterator[Encoded]:
        with progress(title, len(paths)) as advance:
            for photo in self.vectors(extractor, paths):
                advance(1)
                yield photo
        report_time(title, len(paths), extractor)

    def vectors(self, extractor: Extractor, paths: Sequence[Source]) -> Iterator[Encoded]:
        """As `encode_with`, for a caller that shows its own progress."""
        ready: dict[int, Encoded] = {}
        done = 0
        for batch in extractor.batches(paths):
            vectors: Sequence[Tensor | None] = [None]
            widths = []
            if batch.maps:
                parts = [stream.encode(batch) for stream in self.streams]
                widths = [part.shape[1] for part in parts]
                with explain_gpu_memory():
                    vectors = torch.cat(parts, dim=1).cpu().unbind()
            for photo, vector in zip(batch.photos, vectors, strict=True):
                ready[photo.index] = Encoded(photo.index, photo.digest, vector, widths, photo.error)
            while done in ready:
                yield ready.pop(done)
                done += 1

    def lasting_key(self) -> str | None:
        """All that the vectors depend on; or None if they depend on a fit, and so won't last.

        The engine and the kind of floating point are left out, as they change a vector too little
        to be worth hours of work.
        """
        if self.tuned_networks or any(stream.sample_size for stream in self.streams):
            return None
        streams = [stream.describe() for stream in self.streams]
        about: dict[str, object] = {"decoding": decode.VERSION, "views": self.recipe.views}
        about["streams"] = streams
        if self.hardware.precision == "int8" and any(b.runner.int8_ranges for b in self.backbones):
            used = [checksum("", backbone.runner.int8_ranges) for backbone in self.backbones]
            if used != [checksum("", each.prepared.int8_ranges) for each in self.backbones]:
                return None
            about["int8"] = used
        return json.dumps(about, sort_keys=True, default=repr)


def report_time(title: str, photos: int, extractor: Extractor) -> None:
    log.info(
        "%s: %s in %.1f s; the network ran on %s.",
        title,
        counted(photos, "photo"),
        time.monotonic() - extractor.started,
        f"{extractor.network_runs:,}" if extractor.network_runs else "none",
    )
