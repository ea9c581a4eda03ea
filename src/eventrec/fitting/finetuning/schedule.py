"""What a recipe says about fine-tuning, and the schedule that follows for a set of photos."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec

from eventrec.plugin import Count, Positive

MOMENTUM = 0.9
PAPER_BATCH, PAPER_STEPS = 256, 12_000
AUTO_EPOCHS = 30


class FineTune(msgspec.Struct):
    schedule: Literal["auto", "paper"] = "auto"
    steps: Count | None = None
    batch: Count | None = None  # over all processes
    rate: Positive = 1e-3
    dropout: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.5
    weight_decay: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 5e-4
    freeze: str | list[str] = []  # layers that stay as they are, with all below them
    # These two don't change the result.
    micro_batch: Count | None = None
    checkpoint_seconds: Annotated[float, msgspec.Meta(ge=0)] = 180

    @property
    def frozen(self) -> list[str]:
        return [self.freeze] if isinstance(self.freeze, str) else self.freeze


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    rate: float
    dropout: float
    weight_decay: float
    frozen: tuple[str, ...]
    quicken_head: bool  # whether the new layer's rate follows the size of its input

    def rate_at(self, step: int) -> float:
        """Cut tenfold after 5/12 and 10/12 of the steps: at 5K and 10K of the paper's 12K."""
        return self.rate * (1, 0.1, 0.01)[12 * step // (5 * self.steps)]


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
        quicken_head=not paper,
    )
