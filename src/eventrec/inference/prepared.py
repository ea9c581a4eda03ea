"""What a backbone ships so that no user has to compute it: int8 ranges, and some results."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.plugin import Backbone, HasPreparedFile, State
from eventrec.tensors import inside, read_checked, under, write_checked

KIND, FORMAT = "prepared backbone", 1


class _Header(msgspec.Struct):
    weights_sha256: str
    texts: list[str]


@dataclass(frozen=True)
class Prepared:
    int8_ranges: State = field(default_factory=dict)
    texts: dict[str, Tensor] = field(default_factory=dict)  # each of unit length
    probe_maps: Tensor | None = None  # of the usual global layer in float32, to check int8 against
    # Maps from other networks' embeddings of texts to its own, by the hash of their weights.
    translations: State = field(default_factory=dict)

    def write(self, path: Path, weights_sha256: str) -> None:
        tensors = under("int8", self.int8_ranges) | under("translation", self.translations)
        if self.probe_maps is not None:
            tensors["probe_maps"] = self.probe_maps
        if self.texts:
            tensors["texts"] = torch.stack(list(self.texts.values())).half()
        write_checked(path, KIND, FORMAT, _Header(weights_sha256, list(self.texts)), tensors)


def read_prepared(backbone: Backbone, weights_sha256: str | None) -> Prepared:
    """It is empty unless the backbone ships one for exactly these weights."""
    if weights_sha256 and isinstance(backbone, HasPreparedFile):
        path = backbone.prepared_file(weights_sha256)
        if path.is_file():
            header, tensors = read_checked(path, KIND, FORMAT, _Header)
            if header.weights_sha256 == weights_sha256:
                vectors = F.normalize(tensors["texts"].float()).unbind() if header.texts else ()
                texts = dict(zip(header.texts, vectors, strict=True))
                ranges, translations = inside("int8", tensors), inside("translation", tensors)
                return Prepared(ranges, texts, tensors.get("probe_maps"), translations)
    return Prepared()
