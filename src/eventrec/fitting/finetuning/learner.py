"""A backbone with a new last layer, made ready to train."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from eventrec.fitting.finetuning.samples import Sample
from eventrec.fitting.finetuning.schedule import Schedule
from eventrec.inference.engine import channels_last, standardise
from eventrec.inference.hardware import Hardware
from eventrec.plugin import Backbone

# About the squared length of VGG's fc7, which the paper's rate suits.
VGG_ENERGY = 2500


class Learner(nn.Module):
    """From samples to their summed cross-entropy.

    The body stays in evaluation mode, so batch normalisation keeps its statistics and no
    sample affects another. Dropout is applied from here, with a mask seeded by each sample.
    """

    def __init__(
        self,
        backbone: Backbone,
        weights: Path | None,
        classes: int,
        schedule: Schedule,
        hardware: Hardware,
        probe: Sequence[Sample],
    ):
        super().__init__()
        self.preprocessing, self.hardware = backbone.preprocessing, hardware
        self.dropout, self.smoothing = schedule.dropout, schedule.label_smoothing
        layers = list(dict.fromkeys([backbone.layers.usual_global, *schedule.frozen]))
        self.body = channels_last(backbone.network(layers, weights).eval().to(hardware.device))
        self._thaw(layers, schedule.frozen, probe[0])
        with torch.no_grad():
            features = self.body(self._pixels(probe))[0].flatten(1)
        self.head = nn.Linear(features.shape[1], classes, device=hardware.device)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        energy = max(1e-6, float(features.square().sum(1).mean()))
        # Rounded, so that a run resumed on another machine goes on at the same rate.
        self.head_factor = 1 if schedule.paper else min(100, max(1, round(VGG_ENERGY / energy)))
        self._masks: list[torch.Generator] = []
        for module in self.body.modules():
            if isinstance(module, nn.Dropout) and module.p > 0:
                module.register_forward_hook(lambda _module, _inputs, x: self._drop(x))

    def forward(self, samples: Sequence[Sample]) -> Tensor:
        self._masks = [torch.Generator().manual_seed(sample.seed) for sample in samples]
        with self.hardware.autocast():
            scores = self.head(self._drop(self.body(self._pixels(samples))[0].flatten(1)))
        labels = torch.tensor([sample.label for sample in samples], device=scores.device)
        return nn.functional.cross_entropy(
            scores.float(), labels, reduction="sum", label_smoothing=self.smoothing
        )

    def _pixels(self, samples: Sequence[Sample]) -> Tensor:
        views = torch.stack([sample.pixels for sample in samples])
        return standardise(views.to(self.hardware.device), self.preprocessing)

    def _drop(self, x: Tensor) -> Tensor:
        draws = torch.stack([torch.rand(x.shape[1:], generator=mask) for mask in self._masks])
        return x * (draws >= self.dropout).to(x.device) / (1 - self.dropout)

    def _thaw(self, layers: list[str], frozen: Sequence[str], sample: Sample) -> None:
        """Train the parameters that the global layer depends on, and no frozen layer does."""
        self.body.requires_grad_(True)
        behind = dict(zip(layers, map(_parameters, self.body(self._pixels([sample]))), strict=True))
        trained = behind[layers[0]].difference(*(behind[name] for name in frozen))
        for parameter in self.body.parameters():
            parameter.requires_grad_(parameter in trained)
            if parameter.requires_grad:  # it may share memory with the weights that it came from
                parameter.data = parameter.data.clone()


def _parameters(output: Tensor) -> set[Tensor]:
    """The leaves of the graph that made `output`."""
    seen: set[Any] = set()
    stack: list[Any] = [output.grad_fn]
    while stack:
        if (node := stack.pop()) is not None and node not in seen:
            seen.add(node)
            stack += [parent for parent, _ in node.next_functions]
    return {node.variable for node in seen if hasattr(node, "variable")}
