"""Streams photos through the networks, by way of the cache."""

import hashlib
import time
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import safetensors.torch
import torch
from PIL import Image
from torch import Tensor

from eventrec.errors import EventrecError, explain_gpu_memory, reason
from eventrec.files import sha256
from eventrec.inference.backbone import LoadedBackbone
from eventrec.inference.cache import Cache
from eventrec.inference.views import decode_side, make_views, needed_side
from eventrec.photos import decode
from eventrec.photos.find import is_raw
from eventrec.photos.in_memory import MemoryPhoto, Source
from eventrec.photos.prefetch import prefetched
from eventrec.recipes.recipe import Views

# Part of every entry's key: raise it when entries that were written earlier may be wrong.
ENTRY_VERSION = 2
MAX_BATCH = 64
# A photo waits for others of its shape for about this many batches. That bounds the delay of its
# result, and the memory that callers need to put results back in order.
MAX_WAIT = 6

# For each layer, a tensor for each group of views.
Maps = dict[str, list[Tensor]]


@dataclass
class Photo:
    """A photo on its way: for each backbone, its cached maps or else its views."""

    index: int
    digest: str = ""
    maps: dict[LoadedBackbone, Maps] = field(default_factory=dict)  # (V, H, W, C)
    views: dict[LoadedBackbone, list[Tensor]] = field(default_factory=dict)
    error: str | None = None
    is_heif: bool = False  # known once it is decoded. Then `preview_side` decides its pixels

    def tensors(self) -> list[Tensor]:
        cached = [groups for maps in self.maps.values() for groups in maps.values()]
        return [tensor for groups in (*cached, *self.views.values()) for tensor in groups]

    def shape(self) -> Hashable:
        return (*self.views, *(tensor.shape for tensor in self.tensors()))


@dataclass
class Batch:
    """Photos of one shape with their maps (B, V, H, W, C), or one broken photo with none."""

    photos: list[Photo]
    maps: dict[LoadedBackbone, Maps]


class Extractor:
    def __init__(self, backbones: Sequence[LoadedBackbone], views: Views, cache: Cache | None):
        self.backbones, self.views, self.cache = backbones, views, cache
        inputs = [backbone.component.preprocessing for backbone in backbones]
        self.side = max(decode_side(views, each) for each in inputs)
        self.preview_side = max(needed_side(views, each) for each in inputs)
        self.hashes_raw_files = True  # without that, a new one is not cached
        self.started = time.monotonic()
        self.network_runs = 0  # photos that the cache didn't have
        self.settings = {backbone: self._describe(backbone) for backbone in backbones}

    def batches(self, paths: Sequence[Source]) -> Iterator[Batch]:
        """Every photo once, grouped by shape and so not quite in order."""
        # Behind a screen, a large job comes in parts. It keeps the engine that it has.
        one_view = len(paths) == 1 and self.views == "single" and not self.network_runs
        budget = self.backbones[0].hardware.batch_values
        patience = MAX_WAIT * budget // (3 * 256 * 336)  # in photos
        waiting: dict[Hashable, list[Photo]] = {}
        for photo in self._photos(paths):
            if photo.error:
                yield Batch([photo], {})
            else:
                group = waiting.setdefault(photo.shape(), [])
                group.append(photo)
                values = len(group) * sum(tensor.numel() for tensor in photo.tensors())
                if values >= 0.9 * budget or len(group) == MAX_BATCH:
                    yield self._run(waiting.pop(photo.shape()), one_view)
            for shape in [s for s, g in waiting.items() if photo.index - g[0].index >= patience]:
                yield self._run(waiting.pop(shape), one_view)
        while waiting:
            yield self._run(waiting.pop(next(iter(waiting))), one_view)

    def _photos(self, paths: Sequence[Source]) -> Iterator[Photo]:
        # A whole batch ahead, so that the network never waits for the next one to be decoded.
        lead = self.backbones[0].hardware.batch_values // (3 * self.preview_side**2)
        jobs = enumerate(Path(path) if isinstance(path, str) else path for path in paths)
        return prefetched(lambda job: self._load(*job), jobs, min(lead, MAX_BATCH))

    def _load(self, index: int, path: Source) -> Photo:
        photo = Photo(index)
        try:
            photo.digest = self._digest(path)
            for backbone in self.backbones:
                if maps := self._cached(photo.digest, backbone):
                    photo.maps[backbone] = maps
            if missing := [backbone for backbone in self.backbones if backbone not in photo.maps]:
                image = self._decode(path)
                photo.is_heif = image.format == "HEIF"
                for backbone in missing:
                    preprocessing = backbone.component.preprocessing
                    photo.views[backbone] = make_views(image, self.views, preprocessing)
        except (OSError, decode.BrokenPhoto) as error:
            photo.error = reason(error)
        return photo

    def _decode(self, path: Source) -> Image.Image:
        if isinstance(path, MemoryPhoto):
            return path.decode(self.side, self.preview_side)
        return decode.decode(path, self.side, self.preview_side)

    def _digest(self, path: Source) -> str:
        if isinstance(path, MemoryPhoto):
            return path.digest()
        if is_raw(path.name) and not self.hashes_raw_files:
            return (self.cache and self.cache.known_digest(path)) or ""
        return self.cache.digest(path) if self.cache else sha256(path)

    @explain_gpu_memory()
    def _run(self, photos: list[Photo], one_view: bool) -> Batch:
        batch = Batch(photos, {})
        self.network_runs += len(photos) if photos[0].views else 0
        for backbone in self.backbones:
            if backbone in photos[0].views:
                batch.maps[backbone] = self._forward(photos, backbone, one_view)
            else:
                batch.maps[backbone] = {
                    layer: [
                        torch.stack(group).to(backbone.hardware.device)
                        for group in zip(*(p.maps[backbone][layer] for p in photos), strict=True)
                    ]
                    for layer in backbone.layers
                }
        return batch

    def _forward(self, photos: list[Photo], backbone: LoadedBackbone, one_view: bool) -> Maps:
        maps: Maps = {layer: [] for layer in backbone.layers}
        runner = backbone.runner
        engine = runner.open_engine_for_one_view() if one_view else runner.open_engine()
        for group in zip(*(photo.views[backbone] for photo in photos), strict=True):
            results = engine(torch.cat(group))
            for layer, result in zip(backbone.layers, results, strict=True):
                if not result.isfinite().all():
                    raise EventrecError(
                        f"{backbone.name} gave values that aren't finite in {layer}; "
                        "check its weights, or try --precision float32."
                    )
                maps[layer].append(result.unflatten(0, (len(photos), -1)))
        if self.cache and self.cache.adding and backbone.runner.cacheable:
            self.cache.put_all(
                (self._key(photo.digest, photo.is_heif, backbone, layer), data)
                for layer, groups in maps.items()
                for photo, data in zip(photos, packed(groups), strict=True)
                if photo.digest
            )
        return maps

    def _cached(self, digest: str, backbone: LoadedBackbone) -> Maps | None:
        """The photo's format is not known yet, so both kinds of key are tried."""
        if not self.cache:
            return None
        maps = {}
        for layer in backbone.layers:
            keys = (self._key(digest, is_heif, backbone, layer) for is_heif in (False, True))
            data = next(filter(None, map(self.cache.get, keys)), None)
            if not data:
                return None
            maps[layer] = unpacked(data)
        return maps

    def _key(self, digest: str, is_heif: bool, backbone: LoadedBackbone, layer: str) -> bytes:
        """Other formats' entries serve every recipe that has the network and decodes alike."""
        preview_side = self.preview_side if is_heif else None
        text = f"{digest} {preview_side} {layer} {self.settings[backbone]}"
        return hashlib.sha256(text.encode()).digest()

    def _describe(self, backbone: LoadedBackbone) -> str:
        """All that a map depends on, apart from the photo, the layer and `preview_side`."""
        pixels = (decode.VERSION, self.side, self.views, backbone.component.preprocessing)
        return repr((ENTRY_VERSION, backbone.key, pixels, backbone.describe_arithmetic()))


def packed(groups: Sequence[Tensor]) -> Iterator[bytes]:
    """A batch's maps of one layer, as each photo's entry."""
    for own in zip(*(group.cpu().contiguous() for group in groups), strict=True):
        yield safetensors.torch.save({str(number): maps for number, maps in enumerate(own)})


def unpacked(data: bytes) -> list[Tensor]:
    entry = safetensors.torch.load(data)
    return [entry[str(number)] for number in range(len(entry))]
