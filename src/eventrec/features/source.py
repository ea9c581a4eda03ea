"""A backbone with its weights and the layers wanted of it: one forward pass for each view."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from eventrec.features.engine import Engine, Hardware
from eventrec.plugin import Backbone


@dataclass(eq=False)
class Source:
    name: str
    backbone: Backbone
    identity: str  # the name, options and plugin version, for cache keys
    hardware: Hardware
    layers: list[str] = field(default_factory=list)
    weights: Path | None = None
    sha256: str | None = None  # of the weights
    user_supplied: bool = False

    @cached_property
    def engine(self) -> Engine:
        """Built on first use, so that a job served by the cache never loads the network."""
        network = self.backbone.network(self.layers, self.weights)
        return Engine(network, self.backbone.preprocessing, self.hardware)
