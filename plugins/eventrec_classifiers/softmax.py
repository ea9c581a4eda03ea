"""Scenario 1: the fine-tuned network is the classifier."""

from collections.abc import Sequence
from typing import Self

from torch import Tensor

from eventrec.plugin import Rows, State


class Softmax:
    """Learns nothing. Its streams tap the layer `events`, with the normalizer `softmax`."""

    reads_probabilities = True

    def __init__(self) -> None:
        self.state: State = {}

    def fit(self, rows: Rows, labels: Tensor, classes: Sequence[str], seed: int) -> Self:
        return self

    def scores(self, vectors: Tensor) -> Tensor:
        return (vectors / vectors.sum(1, keepdim=True)).clamp(min=1e-37).log()
