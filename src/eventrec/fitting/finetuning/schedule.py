"""The schedule that a recipe's fine-tuning settings give for a set of photos."""

import math
from dataclasses import dataclass
from typing import Literal

from eventrec.plugin import Layers
from eventrec.recipes.recipe import FineTune

MOMENTUM, RATE = 0.9, 1e-3
PAPER_BATCH, MOST_STEPS = 256, 12_000
AUTO_EPOCHS, LABEL_SMOOTHING = 30, 0.1
AUTO_HOLD_OUT, MOST_HELD_OUT = 0.15, 400
TEXT_EPOCHS, TEXT_BATCH, TEXT_RATE = 5, 32, 3e-5


@dataclass(frozen=True)
class Schedule:
    kind: Literal["auto", "paper", "text"]  # the last is `auto` for a network that keeps its text
    steps: int
    batch: int
    rate: float
    dropout: float
    weight_decay: float
    frozen: tuple[str, ...]
    mix: float = 1.0

    @property
    def label_smoothing(self) -> float:
        return 0 if self.kind == "paper" else LABEL_SMOOTHING

    def rate_at(self, step: int) -> float:
        """It falls along a cosine, or else tenfold at 5K and 10K of the paper's 12K steps."""
        if self.kind == "paper":
            return self.rate * (1, 0.1, 0.01)[12 * step // (5 * self.steps)]
        return self.rate * (1 + math.cos(math.pi * step / self.steps)) / 2


def make_schedule(settings: FineTune, photos: int, layers: tuple[str, ...]) -> Schedule:
    """`auto` scales the batch and the steps to the photos, up to the paper's."""
    paper = settings.schedule == "paper"
    scaled_batch = min(PAPER_BATCH, max(16, 2 ** round(math.log2(photos / 50))))
    batch = settings.batch or (PAPER_BATCH if paper else scaled_batch)
    scaled_steps = min(MOST_STEPS, max(100, math.ceil(AUTO_EPOCHS * photos / batch)))
    return Schedule(
        kind=settings.schedule,
        steps=settings.steps or (MOST_STEPS if paper else scaled_steps),
        batch=batch,
        rate=settings.rate or RATE,
        dropout=settings.dropout,
        weight_decay=settings.weight_decay,
        frozen=tuple(name for name in settings.frozen if name in layers),
    )


def make_text_schedule(settings: FineTune, photos: int, layers: Layers) -> Schedule:
    """It has no least number of steps, so a few photos move the network only a little."""
    batch = settings.batch or TEXT_BATCH
    wanted = settings.frozen or [layers.usual_frozen or ""]
    frozen = [name for name in layers.local if name in wanted]
    return Schedule(
        kind="text",
        steps=settings.steps or min(MOST_STEPS, math.ceil(TEXT_EPOCHS * photos / batch)),
        batch=batch,
        rate=settings.rate or TEXT_RATE,
        dropout=settings.dropout,
        weight_decay=settings.weight_decay,
        frozen=tuple(frozen[-1:]),
        mix=settings.mix,
    )


def share_to_hold_out(settings: FineTune, photos: int) -> float:
    """A network is too sure of the photos that it was trained on, so calibration needs others."""
    if settings.hold_out is not None:
        return settings.hold_out
    return 0 if settings.schedule == "paper" else min(AUTO_HOLD_OUT, MOST_HELD_OUT / max(photos, 1))
