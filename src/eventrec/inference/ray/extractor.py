"""The extractor on Ray Data. Only the driver has the photos' cache; workers run the networks."""

import logging
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import msgspec

from eventrec.errors import EventrecError, reason
from eventrec.inference.backbone import BackboneRequest, LoadedBackbone, load_backbone
from eventrec.inference.cache import Cache, stamp
from eventrec.inference.extractor import Extractor, Photo, packed, unpacked
from eventrec.inference.hardware import Hardware, open_device
from eventrec.inference.once import SETTING_UP
from eventrec.inference.ray.cluster import RayCluster
from eventrec.photos.in_memory import Source
from eventrec.recipes.recipe import Views

TASK_PHOTOS = 64  # in four full batches at 224 x 224
TASK_CPUS = 4  # more gain little; fewer would mean more copies of the network


class Result(msgspec.Struct):
    """One photo's, from a worker."""

    index: int
    digest: str
    is_heif: bool
    error: str | None
    entries: list[list[bytes]]  # for each backbone and layer
    cacheable: bool


@dataclass
class Job:
    """What a worker needs to build the driver's extractor."""

    requests: list[BackboneRequest]
    hardware: Hardware
    views: Views
    settings: list[str]


class RayExtractor(Extractor):
    def __init__(
        self,
        backbones: Sequence[LoadedBackbone],
        views: Views,
        cache: Cache | None,
        cluster: RayCluster,
    ):
        super().__init__(backbones, views, cache)
        self.cluster = cluster

    def _photos(self, paths: Sequence[Source]) -> Iterator[Photo]:
        """The workers get the files that the cache lacks. Photos in memory stay here."""
        files = {n: p for n, p in enumerate(paths) if isinstance(p, Path) and not self._has(p)}
        stamps = {index: _stamp(path) for index, path in files.items()}
        results, early = self._results(list(files.items())), {}
        for index, path in enumerate(paths):
            if index not in files:
                yield self._load(index, path)
                continue
            while index not in early:
                result = next(results)
                early[result.index] = result
            yield self._received(early.pop(index), stamps.pop(index), files[index])

    def _has(self, path: Path) -> bool:
        """Without reading the photo, which is a worker's job."""
        with suppress(OSError):
            digest = self.cache.known_digest(path) if self.cache else None
            if digest:
                return all(self._cached(digest, backbone) for backbone in self.backbones)
        return False

    def _received(self, result: Result, stamped: tuple[bytes, str] | None, path: Path) -> Photo:
        if result.error:  # perhaps only for that worker, which lacks the shared storage
            photo = self._load(result.index, path)
            if not photo.error:
                raise EventrecError(
                    f"A Ray worker can't read {path} ({result.error}); "
                    "every node needs the photos under the same paths."
                )
            return photo
        photo, entries = Photo(result.index, result.digest), []
        for backbone, layers in zip(self.backbones, result.entries, strict=True):
            named = dict(zip(backbone.layers, layers, strict=True))
            photo.maps[backbone] = {layer: unpacked(data) for layer, data in named.items()}
            entries += [
                (self._key(result.digest, result.is_heif, backbone, layer), data)
                for layer, data in named.items()
            ]
        if self.cache and stamped:
            self.cache.remember(stamped, photo.digest)
            if result.cacheable:
                self.cache.put_all(entries)
        self.network_runs += 1
        return photo

    def _results(self, photos: list[tuple[int, Path]]) -> Iterator[Result]:
        with SETTING_UP:
            self.cluster.connect()
        import ray.data

        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order, context.enable_progress_bars = True, False
        job = Job(
            [
                replace(backbone.request, int8_ranges=backbone.runner.int8_ranges)
                for backbone in self.backbones
            ],
            self.backbones[0].hardware,
            self.views,
            list(self.settings.values()),
        )
        named = [(index, os.fsencode(path.absolute())) for index, path in photos]
        tasks = [
            {"photos": msgspec.msgpack.encode(named[start : start + TASK_PHOTOS])}
            for start in range(0, len(named), TASK_PHOTOS)
        ]
        cpus = [node["Resources"].get("CPU") for node in ray.nodes() if node["Alive"]]
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")  # for max_retries
        # Tasks and not actors: a task whose worker or node dies is run again on any other.
        work = ray.data.from_items(tasks, override_num_blocks=len(tasks)).flat_map(
            partial(_work, ray.put(job)),
            num_cpus=min([TASK_CPUS, *filter(None, cpus)]),
            max_retries=8,
            num_gpus=int(self.backbones[0].hardware.device.type == "cuda"),
        )
        try:
            for row in work.iter_rows():
                yield msgspec.msgpack.decode(row["result"], type=Result)
        except ray.exceptions.RayError as error:
            cause = getattr(error, "cause", None) or error
            raise EventrecError(
                f"A Ray worker failed: {reason(cause.__cause__ or cause)}."
            ) from None


def _stamp(path: Path) -> tuple[bytes, str] | None:
    with suppress(OSError):
        return stamp(path)
    return None


def _work(stored: Any, task: dict[str, bytes]) -> Iterator[dict[str, bytes]]:
    extractor = _extractor(stored)
    indices, names = zip(*msgspec.msgpack.decode(task["photos"]), strict=True)
    for batch in extractor.batches([Path(os.fsdecode(name)) for name in names]):
        entries = [[list(packed(groups)) for groups in m.values()] for m in batch.maps.values()]
        cacheable = all(backbone.runner.cacheable for backbone in extractor.backbones)
        for row, photo in enumerate(batch.photos):
            own = [[layer[row] for layer in backbone] for backbone in entries]
            result = Result(
                indices[photo.index], photo.digest, photo.is_heif, photo.error, own, cacheable
            )
            yield {"result": msgspec.msgpack.encode(result)}


@lru_cache(maxsize=1)
def _extractor(stored: Any) -> Extractor:
    """For a job in Ray's store. Ray keeps its workers, so each loads the networks once."""
    import ray

    job: Job = ray.get(stored)
    # Its GPU may be unlike the driver's, and is the only one that Ray lets it see.
    hardware = replace(job.hardware, device=open_device(job.hardware.device.type))
    backbones = [load_backbone(request, hardware) for request in job.requests]
    extractor = Extractor(backbones, job.views, None)
    if list(extractor.settings.values()) != job.settings:
        raise EventrecError(
            "its weights, package versions or precision are not the driver's; install the same "
            "on every node, and for unlike CPUs add --precision float32"
        )
    return extractor
