"""One stream's way from a backbone's maps to a vector of unit length."""

from collections import Counter
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.inference.backbone import Source
from eventrec.inference.extractor import Batch
from eventrec.plugin import Encoder, Layers, LayerTap, LocalNormalizer
from eventrec.recipes.recipe import Stream
from eventrec.recipes.resolve import create

PIECE = 2048  # descriptors of a photo given to an encoder at once


class Chain:
    """A recipe's stream, with its components made."""

    def __init__(self, stream: Stream, source: Source, layers: Layers):
        self.stream, self.source = stream, source
        self._choices = stream.choices()
        self.tap: LayerTap = create("tap", self._choices["tap"])
        self.normalizer: LocalNormalizer = create("normalizer", self._choices["normalizer"])
        self.layers = list(self.tap.select(layers))
        self.encoders: list[Encoder] = []  # one for each output of the normalizer
        self.sample_size: int = self.new_encoder().sample_size

    def new_encoder(self) -> Encoder:
        encoder: Encoder = create("encoder", self._choices["encoder"])
        return encoder

    def descriptors(self, batch: Batch) -> Iterator[list[Tensor]]:
        """For each view, (B, N, C) for each output of the normalizer."""
        maps = batch.maps[self.source]
        for group in zip(*(maps[layer] for layer in self.layers), strict=True):
            for view in zip(*(layer.unbind(1) for layer in group), strict=True):
                tapped = self.tap([layer.permute(0, 3, 1, 2).float() for layer in view])
                yield [output.flatten(2).mT for output in self.normalizer(tapped)]

    def encode(self, batch: Batch) -> Tensor:
        """(B, D), summed over views before it is normalised (section 2.2)."""
        sums: dict[int, Tensor] = {}
        counts: Counter[int] = Counter()
        for outputs in self.descriptors(batch):
            self.encoders = self.encoders or [self.new_encoder() for _ in outputs]
            for number, (encoder, output) in enumerate(zip(self.encoders, outputs, strict=True)):
                counts[number] += output.shape[1]
                for piece in output.split(PIECE, dim=1):
                    sums[number] = sums.get(number, 0) + encoder.accumulate(piece)
        parts = [encoder.finish(sums[n], counts[n]) for n, encoder in enumerate(self.encoders)]
        vector = torch.cat([F.normalize(part, dim=1) for part in parts], dim=1)
        return F.normalize(vector, dim=1)
