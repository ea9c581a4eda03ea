"""Logistic regression that starts from what the classes' names say."""

import copy
import math
from collections.abc import Sequence
from typing import Annotated, Literal, Self

import msgspec
import torch
from torch import Tensor

from eventrec.plugin import Positive, Rows, State
from eventrec_classifiers.none.classifier import OpenSet
from eventrec_classifiers.none.prompts import usual_negative_prompts
from eventrec_classifiers.residual import Problem, Settings
from eventrec_classifiers.span import compact

SCALE = 100  # the unit of `weight`: so many logits for a cosine of 1
NAMES_ALONE = 0.8  # the prior's weight where there is no photo to learn from
Weight = Annotated[float, msgspec.Meta(ge=0, le=10)]
Offset = Annotated[float, msgspec.Meta(ge=-100, le=100)]
Texts = Annotated[list[str], msgspec.Meta(max_length=2000)]


class TextPrior:
    """logits = weight x 100 x cos(photo, class text) + W x + b, with an L2 penalty on W.

    weight: of the names. By default chosen by cross-validation, and 0 if they are no help.
    C: the weight of the loss against the penalty. By default chosen likewise.
    negative_prompts: texts of what shows none of the events. By default about 180 everyday
        subjects and other events.
    synonym: a negative prompt this close to an event's text, as a cosine, is left out.
    margin_offset: added to each name's margin over the negative prompts. Raise it for more labels.
    """

    reads_text: Literal[True] = True

    def __init__(
        self,
        weight: Weight | None = None,
        C: Positive | None = None,
        negative_prompts: Texts | None = None,
        synonym: Positive = 0.5,
        margin_offset: Offset = 0.0,
    ):
        self.weight, self.C = weight, C
        self.negative_prompts, self.synonym = negative_prompts, synonym
        self.margin_offset = margin_offset
        self.state: State = {}

    def fit(
        self, rows: Rows, labels: Tensor, classes: Sequence[str], seed: int, texts: Tensor
    ) -> Self:
        prior = SCALE * texts / texts.square().sum(1, keepdim=True).clamp(min=1e-12)
        if not len(rows):
            self.chosen = Settings(NAMES_ALONE if self.weight is None else self.weight, 1)
            self.state = {"weight": self.chosen.weight * prior, "bias": torch.zeros(len(texts))}
            return self
        shown, places = labels.unique(return_inverse=True)
        named = torch.cat([block @ prior.T for block in rows.blocks()])
        x, expand = compact(rows)
        length = float(x.square().sum(1).mean().sqrt()) or 1.0  # so that C suits any streams
        problem = Problem(x / length, named[:, shown], places)
        self.chosen = problem.search(self.weight, self.C, seed)
        learned, bias = problem.solve(self.chosen)
        weight = self.chosen.weight * prior[shown] + expand(learned / length)
        self.state = {"weight": weight, "bias": bias}
        if len(shown) < len(classes):
            self.state |= _without_photos(prior, named, shown)
        return self

    @property
    def text_weight(self) -> float:
        return SCALE * self.chosen.weight

    def settled(self) -> Self:
        """A new classifier with the settings that this one chose."""
        other = copy.copy(self)
        other.weight, other.C, other.state = self.chosen.weight, self.chosen.C, {}
        return other

    def none_classifier(self) -> OpenSet:
        given = self.negative_prompts
        prompts = usual_negative_prompts() if given is None else given
        return OpenSet(prompts, self.synonym, self.margin_offset)

    def scores(self, vectors: Tensor) -> Tensor:
        learned = torch.addmm(self.state["bias"], vectors, self.state["weight"].T)
        if "shown" not in self.state:
            return learned
        # Training raises the scores of the classes that have photos. So a class without photos is
        # compared with them as a group, by the names alone.
        shown, named = self.state["shown"], vectors @ self.state["prior"].T
        odds = named - named[:, shown].logsumexp(1, keepdim=True) - self.state["handicap"]
        return (learned.logsumexp(1, keepdim=True) + odds).index_copy(1, shown, learned)


def _without_photos(prior: Tensor, named: Tensor, shown: Tensor) -> State:
    """A class with no photos is lowered until it wins at most 5% of the training photos."""
    named = NAMES_ALONE * named
    odds = named - named[:, shown].logsumexp(1, keepdim=True)
    handicap = odds.kthvalue(math.ceil(0.95 * len(odds)), dim=0).values.clamp(min=0)
    return {"prior": NAMES_ALONE * prior, "shown": shown, "handicap": handicap}
