"""Whether a photo shows any of the classes. docs/scores.md gives the rule and its reasons."""

import math
from dataclasses import dataclass, field

import torch
from torch import Tensor

from eventrec.plugin import State

LOST = 0.04  # the share of the classes' own photos that a fitted threshold gives up
RIVALS = 10  # a class is measured against the mean of this many best stand-ins
# The lead over them, as a cosine, that makes a photo one of a class on its name alone:
LIKELY = 0.02  # when nothing else speaks for the class
CERTAIN = 0.035  # whatever the fitted threshold says


@dataclass
class Gate:
    """A photo passes on its classifier's score, or on a class's name. With no state, all pass."""

    state: State = field(default_factory=dict)

    def read(self, own: Tensor, others: Tensor, text_weight: float) -> None:
        """Take the texts of the classes and of the stand-ins, each laid out like a row."""
        scale = own[0].square().sum()  # so that a product with a row is a cosine
        self.state |= {
            "own": own / scale,
            "others": others / scale,
            "text_weight": torch.tensor(text_weight),
            "leads": torch.full((len(own),), LIKELY),
        }

    def evidence(self, vectors: Tensor, scores: Tensor) -> Tensor:
        """(B,) from raw scores. A prior of text rises with all texts alike, which is taken out."""
        best = scores.amax(1).float()
        return best - self.state["text_weight"] * self._rivals(vectors) if self.reads else best

    def fit(self, evidence: Tensor, leads: Tensor, with_photos: Tensor) -> None:
        """From training photos: their evidence out of fold, and the best lead of each."""
        if (threshold := _low_end(evidence)) is not None:
            self.state["threshold"] = torch.tensor(threshold)
        if self.reads and len(with_photos):
            # With nothing held out, names that the photos don't match must turn no photo away.
            low = _low_end(leads)
            lead = CERTAIN if threshold is not None else min(LIKELY, low or float(leads.min()))
            self.state["leads"][with_photos] = lead

    def leads(self, vectors: Tensor) -> Tensor:
        """(B, K): by how much each class's text fits better than the stand-ins."""
        return vectors @ self.state["own"].T - self._rivals(vectors)[:, None]

    def passes(self, vectors: Tensor, scores: Tensor) -> Tensor:
        tests = []
        if "threshold" in self.state:
            tests.append(self.evidence(vectors, scores) >= self.state["threshold"])
        if self.reads:
            tests.append((self.leads(vectors) >= self.state["leads"]).any(1))
        return torch.stack(tests).any(0) if tests else torch.ones(len(vectors), dtype=torch.bool)

    @property
    def reads(self) -> bool:
        return bool(len(self.state.get("others", ())))

    def _rivals(self, vectors: Tensor) -> Tensor:
        cosines = vectors @ self.state["others"].T
        return cosines.topk(min(RIVALS, cosines.shape[1])).values.mean(1)


def _low_end(values: Tensor) -> float | None:
    """What a further value falls below with the chance LOST; None if there are too few to say."""
    from scipy.stats import t  # predicting doesn't need it

    if (count := len(values)) < 4:
        return None
    if rank := int(LOST * (count + 1)):
        # A little lower, so that rounding never turns away a photo just like that one.
        return float(values.kthvalue(rank).values - 1e-3 * values.abs().mean())
    spread = float(values.std()) * math.sqrt(1 + 1 / count)  # too few to count: assume a normal
    return min(float(values.min()), float(values.mean()) + t.ppf(LOST, count - 1) * spread) - 1e-4
