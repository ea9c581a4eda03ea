"""A network that was fine-tuned and still reads text. It holds only the tensors that changed."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, cast

from torch import nn

from eventrec.plugin import Layers, ReadsText, TextEncoder
from eventrec.recipes.tuned import Tuned
from eventrec.tensors import inside


class Adapted(Tuned):
    """The other tensors come from the weights that it started from, which `weights` stands for."""

    kind: ClassVar[str] = "adapted network"

    @property
    def layers(self) -> Layers:
        return self.base.layers

    def weights(self) -> Path | None:
        return self.base.weights()

    def network(self, layers: Sequence[str], weights: Path | None = None) -> nn.Module:
        network = self.base.network(layers, weights)
        # Not strict, since a network for shallow layers may lack the deeper ones.
        network.load_state_dict(inside("body", self.state), strict=False, assign=True)
        return network

    def text_encoder(self, weights: Path | None) -> TextEncoder:
        return cast(ReadsText, self.base).text_encoder(weights)
