"""A fine-tuned network as a backbone. Its file holds all of its weights."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import msgspec
from torch import Tensor, nn

from eventrec.errors import EventrecError
from eventrec.photos.find import must_exist
from eventrec.plugin import Backbone, Layers, Preprocessing, State
from eventrec.plugin.registry import registry
from eventrec.tensors import inside, read_checked, write_checked

EVENTS = "events"  # the new last layer, with a score for each event
SUFFIX = ".safetensors"
FORMAT = 1


class TunedHeader(msgspec.Struct):
    backbone: str  # the one that it started from
    options: dict[str, Any]
    classes: list[str] = []
    training: dict[str, Any] = {}  # how it was trained, for the reader


@dataclass(eq=False)
class Tuned:
    """With no `state` it stands for a network still to be trained: it has layers, but can't run."""

    kind: ClassVar[str] = "fine-tuned network"  # of its file

    header: TunedHeader
    state: State = field(default_factory=dict)  # body.*, head.* and fingerprints

    def __post_init__(self) -> None:
        self.base: Backbone = registry().create(
            "backbone", self.header.backbone, self.header.options
        )

    @classmethod
    def read(cls, path: Path, with_tensors: bool = True) -> Self:
        must_exist(path)
        return cls(*read_checked(path, cls.kind, FORMAT, TunedHeader, with_tensors=with_tensors))

    def save(self, path: Path) -> None:
        write_checked(path, self.kind, FORMAT, self.header, self.state)

    @property
    def fingerprints(self) -> Tensor:
        """Of the photos that it was trained on."""
        return self.state["fingerprints"]

    @property
    def layers(self) -> Layers:
        layers = self.base.layers
        kept = layers.pooled[: 1 + layers.pooled.index(layers.usual_global)]
        return replace(layers, pooled=(*kept, EVENTS))

    @property
    def preprocessing(self) -> Preprocessing:
        return self.base.preprocessing

    def weights(self) -> Path | None:
        return None  # they are in `state`

    def network(self, layers: Sequence[str], weights: Path | None = None) -> nn.Module:
        below = [self.layers.usual_global if name == EVENTS else name for name in layers]
        distinct = list(dict.fromkeys(below))
        body = self.base.network(distinct, None)
        stored = inside("body", self.state)
        try:
            body.load_state_dict({key: stored[key] for key in body.state_dict()}, assign=True)
        except KeyError, RuntimeError:
            raise EventrecError(
                f"The fine-tuned weights don't fit this version of {self.header.backbone}; "
                "install the version that they were trained with."
            ) from None
        if EVENTS not in layers:
            return body
        classes, inputs = self.state["head.weight"].shape
        head = nn.Linear(inputs, classes, device="meta")
        head.load_state_dict(inside("head", self.state), assign=True)
        return WithEvents(
            body, head, [distinct.index(name) for name in below], layers.index(EVENTS)
        )


class WithEvents(nn.Module):
    def __init__(self, body: nn.Module, head: nn.Linear, order: list[int], place: int):
        super().__init__()
        self.body, self.head, self.order, self.place = body, head, order, place

    def forward(self, x: Tensor) -> list[Tensor]:
        found = self.body(x)
        maps = [found[number] for number in self.order]
        maps[self.place] = self.head(maps[self.place].flatten(1))[..., None, None]
        return maps


def is_tuned_file(name: str) -> bool:
    """Whether a backbone's name is the path of what `eventrec finetune` wrote."""
    return name.endswith(SUFFIX)
