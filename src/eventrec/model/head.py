"""From the streams' vectors to scores, by fusing features (equations 2 to 5) or scores (1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.model.classifier import CalibratedClassifier
from eventrec.plugin import ChoosesEvent, NoneClassifier
from eventrec.recipes.recipe import Recipe

BLOCK_ROWS = 512  # scored together: several products read them, so they should stay in the cache


class Scores(NamedTuple):
    """Each is (B, K), in float64."""

    raw: Tensor  # the classifier's own
    closed: Tensor  # the probability of each class, if the photo shows one of the classes
    open: Tensor  # the probability of each event; 0 for the background class


class Group(NamedTuple):
    """The streams that one classifier reads, with their weights."""

    streams: list[int]
    weights: list[float]


def groups_of(recipe: Recipe) -> list[Group]:
    streams = list(range(len(recipe.streams)))
    if recipe.fuse == "scores":
        return [Group([stream], [1.0]) for stream in streams]
    return [Group(streams, recipe.weights)]


@dataclass(frozen=True)
class Head:
    """For each group of streams: a classifier, and one for "none" if anything could teach it."""

    recipe: Recipe
    widths: Sequence[int]
    classifiers: Sequence[CalibratedClassifier]
    none_classifiers: Sequence[NoneClassifier | None]
    background: int | None

    @property
    def knows_none(self) -> bool:
        """Whether the open scores leave anything for none."""
        return (
            self.background is not None
            or any(none is not None for none in self.none_classifiers)
            or any(classifier.none_score is not None for classifier in self.classifiers)
        )

    def scores(self, vectors: Tensor) -> Scores:
        """From (B, D)."""
        blocks = [self.score_block(block) for block in vectors.split(BLOCK_ROWS)]
        return Scores(*(torch.cat(parts) for parts in zip(*blocks, strict=True)))

    def score_block(self, vectors: Tensor) -> Scores:
        """As `scores`, in one piece."""
        parts, weights = vectors.split(list(self.widths), dim=1), self.recipe.weights
        if self.recipe.fuse == "features":
            parts = (torch.cat([w * part for w, part in zip(weights, parts, strict=True)], 1),)
            weights = [1.0]
        raw, closed, choice, any_event = [], [], [], []
        packed = [part.contiguous() for part in parts]
        each = zip(self.classifiers, self.none_classifiers, packed, weights, strict=True)
        for classifier, none, part, weight in each:
            scores = classifier.raw_scores(part)
            raw.append((weight, scores))
            shares = classifier.probabilities(scores)
            closed.append((weight, shares))
            if none is not None:
                with_none = none.scores(part).double().softmax(1)
                any_event.append((weight, with_none[:, :-1].sum(1)))
                if (
                    isinstance(none, ChoosesEvent)
                    and none.chooses_event
                    and self.background is None
                ):
                    shares = F.normalize((shares * with_none[:, :-1]).sqrt(), p=1)
            elif classifier.none_score is not None:
                any_event.append((weight, classifier.beats_none(scores, classifier.none_score)))
            choice.append((weight, shares))
        return Scores(_mean(raw), _mean(closed), self._open(_mean(choice), any_event))

    def _open(self, choice: Tensor, any_event: list[tuple[float, Tensor]]) -> Tensor:
        """The events share the probability of any event, as they share `choice`."""
        events = choice.clone()
        if self.background is not None:
            events[:, self.background] = 0
        if not any_event:
            return events
        # The background class is a second opinion on none, and the higher of the two counts.
        share = _mean(any_event) / events.sum(1).clamp(min=1e-300)
        return events * share.clamp(max=1)[:, None]


def _mean(weighted: Sequence[tuple[float, Tensor]]) -> Tensor:
    total = torch.stack([weight * values for weight, values in weighted]).sum(0)
    return total / sum(weight for weight, _ in weighted)
