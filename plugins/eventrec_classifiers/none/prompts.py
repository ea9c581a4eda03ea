"""What texts say of a photo: how far each event's name beats the negative prompts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.plugin import vocabulary

# The share of the backbone's own logit scale at which prompts are pooled. At the full scale the
# best prompt alone would count, which ranks photos worse.
POOLING = 0.5


def usual_negative_prompts() -> list[str]:
    """Everyday subjects, and the events of the default vocabulary."""
    lines = Path(__file__).with_name("everyday.txt").read_text("utf-8").splitlines()
    everyday = [f"a photo of {line}" for line in lines if not line.startswith("#")]
    return everyday + [text for texts in vocabulary("events").values() for text in texts]


@dataclass(frozen=True)
class Prompts:
    """K events' texts and M negative prompts. A product of either with a row is a logit."""

    texts: Tensor  # (K, D)
    negatives: Tensor  # (M, D)
    usable: Tensor  # (M,): false for a prompt that means one of the events
    whitening: Tensor  # (M, M): from a photo's logits for the prompts to its profile
    offset: Tensor  # (): added to every margin

    @classmethod
    def make(
        cls, texts: Tensor, negatives: Tensor, logit_scale: float, synonym: float, offset: float
    ) -> Self:
        # All texts are much alike, so they are compared about their mean.
        centre = negatives.mean(0)
        spread = negatives - centre
        likeness = F.normalize(spread) @ F.normalize(texts - centre).T
        # Half-way whitening, since many prompts differ from the rest in the same few ways.
        variances, axes = torch.linalg.eigh(spread.double() @ spread.double().T)
        real = variances > 1e-6 * variances[-1]
        whitening = axes * torch.where(real, variances**-0.25, 0)
        factor = POOLING * logit_scale / texts[0].square().sum()
        usable = likeness.amax(1) < synonym
        return cls(
            factor * texts, factor * negatives, usable, whitening.float(), torch.tensor(offset)
        )

    def margins(self, vectors: Tensor) -> Tensor:
        """(B, K): each event's logit, less the log-sum-exp of the negative prompts' logits."""
        return self._margins(vectors, vectors @ self.negatives.T)

    def profiles(self, vectors: Tensor) -> Tensor:
        """(B, M) of unit length: which prompts suit a photo better than others do.

        Unlike the vector itself, it ignores what words don't describe, such as the camera.
        """
        return self._profiles(vectors @ self.negatives.T)

    def margins_and_profiles(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Both, from one product with the negative prompts, which is most of their cost."""
        logits = vectors @ self.negatives.T
        return self._margins(vectors, logits), self._profiles(logits)

    def _margins(self, vectors: Tensor, logits: Tensor) -> Tensor:
        negative = logits.masked_fill(~self.usable, -torch.inf).logsumexp(1, keepdim=True)
        return vectors @ self.texts.T - negative + self.offset

    def _profiles(self, logits: Tensor) -> Tensor:
        return F.normalize((logits - logits.mean(1, keepdim=True)) @ self.whitening)
