"""One stream's way from a backbone's maps to a vector of unit length."""

import inspect
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.errors import explain_gpu_memory
from eventrec.inference.backbone import LoadedBackbone
from eventrec.inference.extractor import Batch
from eventrec.plugin import Encoder, LayerTap, LocalNormalizer
from eventrec.plugin.registry import registry
from eventrec.recipes.components import create
from eventrec.recipes.recipe import Stream

PIECE = 2048  # descriptors of a photo given to an encoder at once


@dataclass(frozen=True, eq=False)
class LoadedStream:
    """A recipe's stream, with its components made."""

    spec: Stream
    backbone: LoadedBackbone
    tap: LayerTap
    layers: list[str]  # those that the tap selects
    normalizer: LocalNormalizer
    sample_size: int  # descriptors that its encoder is fitted on; 0 if it learns nothing
    encoders: Sequence[Encoder] = ()  # once fitted, one for each output of the normalizer

    @property
    def needs_fitting(self) -> bool:
        return bool(self.sample_size) and not self.encoders

    def describe(self) -> dict[str, object]:
        """Its weights, layers and input, and each component with its options and output version."""
        about: dict[str, object] = {"weights": self.backbone.sha256, "layers": self.layers}
        about["preprocessing"] = asdict(self.backbone.component.preprocessing)
        for kind, choice in self.spec.choices().items():
            installed = registry().find(kind, choice.name)
            # Without the defaults, so that a new option doesn't make stored vectors useless.
            usual = inspect.signature(installed.load()).parameters
            options = {
                name: value
                for name, value in choice.options.items()
                if name not in usual or value != usual[name].default
            }
            about[kind] = [choice.name, options, installed.output_version]
        return about

    def new_encoder(self) -> Encoder:
        encoder: Encoder = create("encoder", self.spec.choices()["encoder"])
        return encoder

    def descriptors(self, batch: Batch) -> Iterator[list[Tensor]]:
        """For each view, (B, N, C) for each output of the normalizer."""
        maps = batch.maps[self.backbone]
        for group in zip(*(maps[layer] for layer in self.layers), strict=True):
            for view in zip(*(layer.unbind(1) for layer in group), strict=True):
                tapped = self.tap([layer.permute(0, 3, 1, 2).float() for layer in view])
                yield [output.flatten(2).mT for output in self.normalizer(tapped)]

    @explain_gpu_memory()
    def encode(self, batch: Batch) -> Tensor:
        """(B, D), summed over views before it is normalised (section 2.2)."""
        encoders = self.encoders
        sums: dict[int, Tensor] = {}
        counts: Counter[int] = Counter()
        for outputs in self.descriptors(batch):
            encoders = encoders or [self.new_encoder() for _ in outputs]
            for number, (encoder, output) in enumerate(zip(encoders, outputs, strict=True)):
                counts[number] += output.shape[1]
                for piece in output.split(PIECE, dim=1):
                    sums[number] = sums.get(number, 0) + encoder.accumulate(piece)
        parts = [encoder.finish(sums[n], counts[n]) for n, encoder in enumerate(encoders)]
        vector = torch.cat([F.normalize(part, dim=1) for part in parts], dim=1)
        return F.normalize(vector, dim=1)
