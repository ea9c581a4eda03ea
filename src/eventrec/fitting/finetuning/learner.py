"""A backbone made ready to train: a module from samples to their summed cross-entropy."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eventrec.errors import UsageError
from eventrec.fitting.finetuning.samples import Sample
from eventrec.fitting.finetuning.schedule import Schedule
from eventrec.inference.engine import channels_last, standardise
from eventrec.inference.hardware import Hardware
from eventrec.plugin import Backbone, HasTail

# About the squared length of VGG's fc7, which the paper's rate suits.
VGG_ENERGY = 2500


class Learner(nn.Module):
    """The body stays in evaluation mode.

    So batch normalisation keeps its statistics, and no sample affects another.
    """

    head_factor = 1  # a new layer's learning rate, as a multiple of the body's

    def __init__(
        self,
        backbone: Backbone,
        weights: Path | None,
        schedule: Schedule,
        hardware: Hardware,
        probe: Sample,
    ):
        super().__init__()
        self.preprocessing = backbone.preprocessing
        self.hardware, self.schedule = hardware, schedule
        self.from_descriptors = probe.inputs.is_floating_point()
        if self.from_descriptors and isinstance(backbone, HasTail):
            self.body = backbone.tail(schedule.frozen[0], weights).eval().to(hardware.device)
            trained: set[Tensor] = set(self.body.parameters())
        else:
            layers = list(dict.fromkeys([backbone.layers.usual_global, *schedule.frozen]))
            self.body = channels_last(backbone.network(layers, weights).eval().to(hardware.device))
            trained = self._after_frozen(layers, probe)
        for parameter in self.body.parameters():
            parameter.requires_grad_(parameter in trained)
            if parameter.requires_grad:  # it may share memory with the weights that it came from
                parameter.data = parameter.data.clone()

    def forward(self, samples: Sequence[Sample]) -> Tensor:
        scores = self.scores(samples).float()
        labels = torch.tensor([sample.label for sample in samples], device=scores.device)
        smoothing = self.schedule.label_smoothing
        return F.cross_entropy(scores, labels, reduction="sum", label_smoothing=smoothing)

    def scores(self, samples: Sequence[Sample]) -> Tensor:
        raise NotImplementedError

    def features(self, samples: Sequence[Sample]) -> Tensor:
        """(B, D) of the usual global layer."""
        found = self.body(self._inputs(samples))
        features: Tensor = found if self.from_descriptors else found[0].flatten(1)
        return features

    def _inputs(self, samples: Sequence[Sample]) -> Tensor:
        inputs = torch.stack([sample.inputs for sample in samples]).to(self.hardware.device)
        return inputs.float() if self.from_descriptors else standardise(inputs, self.preprocessing)

    def _after_frozen(self, layers: list[str], sample: Sample) -> set[Tensor]:
        """The parameters that the global layer depends on, and no frozen layer does."""
        self.body.requires_grad_(True)
        behind = dict(zip(layers, map(_parameters, self.body(self._inputs([sample]))), strict=True))
        return behind[layers[0]].difference(*(behind[name] for name in self.schedule.frozen))


class WithNewLayer(Learner):
    """It learns a last layer too. Dropout is applied here, with a mask seeded by each sample."""

    def __init__(
        self,
        backbone: Backbone,
        weights: Path | None,
        schedule: Schedule,
        hardware: Hardware,
        probe: Sequence[Sample],
        classes: int,
    ):
        super().__init__(backbone, weights, schedule, hardware, probe[0])
        with torch.no_grad():
            features = self.features(probe)
        self.head = nn.Linear(features.shape[1], classes, device=hardware.device)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        if schedule.kind != "paper":
            energy = max(1e-6, float(features.square().sum(1).mean()))
            # Rounded, so that a run resumed on another machine goes on at the same rate.
            self.head_factor = min(100, max(1, round(VGG_ENERGY / energy)))
        self._masks: list[torch.Generator] = []
        for module in self.body.modules():
            if isinstance(module, nn.Dropout) and module.p > 0:
                module.register_forward_hook(lambda _module, _inputs, x: self._drop(x))

    def scores(self, samples: Sequence[Sample]) -> Tensor:
        self._masks = [torch.Generator().manual_seed(sample.seed) for sample in samples]
        with self.hardware.autocast():
            scores: Tensor = self.head(self._drop(self.features(samples)))
        return scores

    def _drop(self, x: Tensor) -> Tensor:
        draws = torch.stack([torch.rand(x.shape[1:], generator=mask) for mask in self._masks])
        return x * (draws >= self.schedule.dropout).to(x.device) / (1 - self.schedule.dropout)


class UnderClassifier(Learner):
    """A fitted classifier scores it and doesn't change, so its vectors stay where the texts are."""

    def __init__(
        self,
        backbone: Backbone,
        weights: Path | None,
        schedule: Schedule,
        hardware: Hardware,
        probe: Sample,
        classify: Callable[[Tensor], Tensor],
    ):
        super().__init__(backbone, weights, schedule, hardware, probe)
        if not any(parameter.requires_grad for parameter in self.parameters()):
            raise UsageError("The network has nothing to train after its frozen layers.")
        self.classify = classify

    def scores(self, samples: Sequence[Sample]) -> Tensor:
        with self.hardware.autocast():
            features = self.features(samples)
        return self.classify(F.normalize(features.float()).cpu()).to(features.device)


def _parameters(output: Tensor) -> set[Tensor]:
    """The leaves of the graph that made `output`."""
    seen: set[Any] = set()
    stack: list[Any] = [output.grad_fn]
    while stack:
        if (node := stack.pop()) is not None and node not in seen:
            seen.add(node)
            stack += [parent for parent, _ in node.next_functions]
    return {node.variable for node in seen if hasattr(node, "variable")}
