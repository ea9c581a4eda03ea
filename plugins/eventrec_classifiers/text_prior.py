"""Logistic regression that starts from what the classes' names say."""

import copy
import math
from collections.abc import Sequence
from typing import Annotated, Literal, Self

import msgspec
import torch
from torch import Tensor

from eventrec.plugin import Positive, Rows, State
from eventrec_classifiers.residual import Problem, Settings
from eventrec_classifiers.span import compact

SCALE = 100  # from a cosine to a logit, as these networks were trained
NAMES_ALONE = 0.8  # the prior's weight where there is no photo to learn from
Weight = Annotated[float, msgspec.Meta(ge=0, le=10)]


class TextPrior:
    """logits = weight x 100 x cos(photo, class text) + W x + b, with an L2 penalty on W.

    weight: of the names. By default chosen by cross-validation, and 0 if they are no help.
    C: the weight of the loss against the penalty. By default chosen likewise.
    """

    reads_text: Literal[True] = True

    def __init__(self, weight: Weight | None = None, C: Positive | None = None):
        self.weight, self.C = weight, C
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

    def scores(self, vectors: Tensor) -> Tensor:
        learned = torch.addmm(self.state["bias"], vectors, self.state["weight"].T)
        if "shown" not in self.state:
            return learned
        # Names alone divide the probability between a class without photos and all those with
        # them, since training lifts the ones that it sees.
        shown, named = self.state["shown"], vectors @ self.state["prior"].T
        odds = named - named[:, shown].logsumexp(1, keepdim=True) - self.state["handicap"]
        return (learned.logsumexp(1, keepdim=True) + odds).index_copy(1, shown, learned)


def _without_photos(prior: Tensor, named: Tensor, shown: Tensor) -> State:
    """A handicap keeps such a class from taking more than 1 in 20 of the others' photos."""
    named = NAMES_ALONE * named
    odds = named - named[:, shown].logsumexp(1, keepdim=True)
    handicap = odds.kthvalue(math.ceil(0.95 * len(odds)), dim=0).values.clamp(min=0)
    return {"prior": NAMES_ALONE * prior, "shown": shown, "handicap": handicap}
