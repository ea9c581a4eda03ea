"""The classes' texts, and texts for what is none of them, in the space of each stream."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.features.source import Source
from eventrec.features.text import embed
from eventrec.model.pipeline import Pipeline
from eventrec.model.resolve import matches_text
from eventrec.words.lists import builtin
from eventrec.words.names import Names

SYNONYM = 0.5  # the cosine, about the texts' mean, above which a stand-in is one of the classes


@dataclass
class Texts:
    """For each stream, the K classes' embeddings and then the stand-ins'; None without text."""

    streams: list[Tensor | None]
    classes: int

    @classmethod
    def read(cls, pipeline: Pipeline, classes: Sequence[str], names: Names) -> Self:
        everyday = [f"a photo of {name}" for name in builtin("everyday")]
        groups = [
            everyday if name == names.background and not names.described.get(name) else texts
            for name, texts in zip(classes, names.texts(classes), strict=True)
        ]
        groups += [*builtin("events").values(), *([text] for text in everyday)]
        streams = [
            _means(chain.source, groups) if matches_text(chain.stream) else None
            for chain in pipeline.chains
        ]
        return cls(streams, len(classes))

    def select(self, streams: Sequence[int]) -> Self:
        return type(self)([self.streams[number] for number in streams], self.classes)

    def laid_out(self, widths: Sequence[int], weights: Sequence[float]) -> tuple[Tensor, Tensor]:
        """The classes (K, D) and those stand-ins (M, D) that mean none of them, like rows."""
        count = next(len(part) for part in self.streams if part is not None)
        parts = [
            torch.zeros(count, width) if part is None else weight * part
            for part, width, weight in zip(self.streams, widths, weights, strict=True)
        ]
        own, others = torch.cat(parts, 1).tensor_split([self.classes])
        a, b = (F.normalize(texts - others.mean(0), dim=1) for texts in (others, own))
        return own, others[(a @ b.T).amax(1) < SYNONYM]


def _means(source: Source, groups: Sequence[Sequence[str]]) -> Tensor:
    embedded = embed(source, [text for group in groups for text in group])
    means = [part.mean(0) for part in embedded.split([len(group) for group in groups])]
    return F.normalize(torch.stack(means), dim=1)
