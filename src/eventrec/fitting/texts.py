"""The classes' texts and the negative prompts, in the space of each stream."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch.nn import functional as F

from eventrec.inference.backbone import LoadedBackbone
from eventrec.inference.text import embed, logit_scale
from eventrec.model.none import TextRows
from eventrec.model.pipeline import Pipeline
from eventrec.recipes.components import create_none_classifier, matches_text, reads_text
from eventrec.recipes.recipe import Recipe
from eventrec.words.names import Names


@dataclass(frozen=True)
class Texts:
    streams: Sequence[TextRows | None]  # None for a stream that reads no text

    @classmethod
    def read(
        cls,
        pipeline: Pipeline,
        recipe: Recipe,
        classes: Sequence[str],
        names: Names,
        *,
        learn_none: bool = True,
    ) -> Self:
        """What the classifiers of `recipe` need, for each stream of `pipeline`."""
        groups = class_texts(recipe, classes, names)
        negatives = list(create_none_classifier(recipe).negative_prompts) if learn_none else []
        wanted = reads_text(recipe) or bool(negatives)
        return cls(
            [
                embed_texts(stream.backbone, groups, negatives)
                if wanted and matches_text(stream.spec)
                else None
                for stream in pipeline.streams
            ]
        )

    def select(self, streams: Sequence[int]) -> Self:
        return type(self)([self.streams[number] for number in streams])

    def of_classes(self, classes: list[int]) -> Self:
        return type(self)([s and s._replace(classes=s.classes[classes]) for s in self.streams])

    def laid_out(self, widths: Sequence[int], weights: Sequence[float]) -> TextRows | None:
        """Side by side and weighted, as rows are. A stream that reads no text gets zeros."""
        first = next(filter(None, self.streams), None)
        if first is None:
            return None
        classes, negatives, scales = [], [], []
        for stream, width, weight in zip(self.streams, widths, weights, strict=True):
            if stream is None:
                classes.append(torch.zeros(len(first.classes), width))
                negatives.append(torch.zeros(len(first.negatives), width))
            else:
                classes.append(weight * stream.classes)
                negatives.append(weight * stream.negatives)
                scales.append(stream.logit_scale)
        return TextRows(torch.cat(classes, 1), torch.cat(negatives, 1), sum(scales) / len(scales))


def class_texts(recipe: Recipe, classes: Sequence[str], names: Names) -> list[list[str]]:
    """A group for each class. A background class with no description gets the negative prompts."""
    groups = names.texts(classes, recipe.prompts)
    negatives = list(create_none_classifier(recipe).negative_prompts)
    for number, name in enumerate(classes):
        if name == names.background and negatives and not names.described.get(name):
            groups[number] = negatives
    return groups


def embed_texts(
    backbone: LoadedBackbone, groups: Sequence[Sequence[str]], negatives: Sequence[str]
) -> TextRows:
    """A class's text is the mean of its group."""
    embedded = embed(backbone, [*(text for group in groups for text in group), *negatives])
    *parts, rest = embedded.split([*map(len, groups), len(negatives)])
    classes = F.normalize(torch.stack([part.mean(0) for part in parts]), dim=1)
    return TextRows(classes, rest, logit_scale(backbone))
