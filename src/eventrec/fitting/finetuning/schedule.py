"""The schedule that a recipe's fine-tuning settings give for a set of photos."""

import math
from dataclasses import dataclass

from eventrec.recipes.recipe import FineTune

MOMENTUM = 0.9
PAPER_BATCH, PAPER_STEPS = 256, 12_000
AUTO_EPOCHS, LABEL_SMOOTHING = 30, 0.1
AUTO_HOLD_OUT, MOST_HELD_OUT = 0.15, 400


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    rate: float
    dropout: float
    weight_decay: float
    frozen: tuple[str, ...]
    paper: bool  # whether the crops, the loss and the rates are the paper's

    @property
    def label_smoothing(self) -> float:
        return 0 if self.paper else LABEL_SMOOTHING

    def rate_at(self, step: int) -> float:
        """It falls along a cosine, or else tenfold at 5K and 10K of the paper's 12K steps."""
        if self.paper:
            return self.rate * (1, 0.1, 0.01)[12 * step // (5 * self.steps)]
        return self.rate * (1 + math.cos(math.pi * step / self.steps)) / 2


def make_schedule(settings: FineTune, photos: int, layers: tuple[str, ...]) -> Schedule:
    """`auto` scales the batch and the steps to the photos, up to the paper's."""
    paper = settings.schedule == "paper"
    scaled_batch = min(PAPER_BATCH, max(16, 2 ** round(math.log2(photos / 50))))
    batch = settings.batch or (PAPER_BATCH if paper else scaled_batch)
    scaled_steps = min(PAPER_STEPS, max(100, math.ceil(AUTO_EPOCHS * photos / batch)))
    return Schedule(
        steps=settings.steps or (PAPER_STEPS if paper else scaled_steps),
        batch=batch,
        rate=settings.rate,
        dropout=settings.dropout,
        weight_decay=settings.weight_decay,
        frozen=tuple(name for name in settings.frozen if name in layers),
        paper=paper,
    )


def share_to_hold_out(settings: FineTune, photos: int) -> float:
    """A network is too sure of the photos that it was trained on, so calibration needs others."""
    if settings.hold_out is not None:
        return settings.hold_out
    return 0 if settings.schedule == "paper" else min(AUTO_HOLD_OUT, MOST_HELD_OUT / max(photos, 1))
