"""A backbone's network for some of its layers, and the pictures that its engines are checked on."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version

import torch
from torch import Tensor

from eventrec.inference.engine import Engine, OnViews
from eventrec.inference.once import once
from eventrec.inference.views import make_views
from eventrec.photos.example import one_of_each
from eventrec.plugin import Preprocessing


@dataclass(frozen=True, eq=False)
class Network:
    name: str
    identity: str  # all that makes the network what it is, apart from `layers`
    layers: Sequence[str]
    preprocessing: Preprocessing
    build: Callable[[], OnViews]  # in torch and float32
    # Its only layer's maps of all the probes, from an author who has seen it convert exactly.
    shipped_maps: Tensor | None = None

    def key(self, *facts: object) -> bytes:
        """For something that this release has made from the network, or found out about it."""
        about = (version("eventrec"), self.identity, self.preprocessing, facts)
        return hashlib.sha256(repr(about).encode()).digest()

    @once
    def draw_probes(self) -> list[Tensor]:
        """Batches of three sizes and shapes. They are drawn, so no user's photo affects another."""
        pictures = one_of_each()
        upright, square = pictures[3].resize((256, 336)), pictures[4].resize((256, 256))
        return [
            torch.cat([make_views(picture, "single", self.preprocessing)[0] for picture in batch])
            for batch in (pictures[:3], [upright], [square])
        ]

    @once
    def exact_maps(self) -> list[list[Tensor]]:
        """Those of each batch of probes, in torch and float32."""
        module = self.build()
        return [list(module(views)) for views in self.draw_probes()]

    def cosines(self, engine: Engine, wanted: Sequence[Sequence[Tensor]]) -> Tensor:
        """(views, layers): how close an engine's maps of the probes are to those in `wanted`."""
        rows = []
        for views, maps in zip(self.draw_probes(), wanted, strict=True):
            layers = [_cosine(a, b) for a, b in zip(engine(views), maps, strict=True)]
            rows.append(torch.stack(layers, dim=1))
        return torch.cat(rows)


def _cosine(a: Tensor, b: Tensor) -> Tensor:
    """For each view. Two maps of zeros have the cosine 1."""
    if a.shape != b.shape:
        raise ValueError("it then gives maps of other shapes")
    a, b = (maps.flatten(1).double().cpu() for maps in (a, b))
    return torch.where((a == b).all(1), 1.0, torch.cosine_similarity(a, b, eps=1e-30))
