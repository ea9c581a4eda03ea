"""A converted network's dense and convolution layers in int8.

Each input channel gets its own range, balanced against the weights as in SmoothQuant (Xiao et
al.). Attention, the first layer, and layers that rounding would drown stay in floating point.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from eventrec.inference.hardware import cpu_has
from eventrec.inference.openvino.engine import Converted, OpenVinoEngine, ops
from eventrec.inference.openvino.pointwise import as_convolutions
from eventrec.plugin import State

NOISE = 0.01  # the most that rounding may add to a layer's output, as a share of its variance
LARGEST = 127  # of a weight's levels
# A channel's range, as a multiple of the widest that the sample showed. With many photos there is
# less that it hasn't shown, and finer steps halve the error.
HEADROOM, HEADROOM_WITH_MANY, MANY = 1.8, 1.05, 128


@dataclass
class Layer:
    """The operations that read one tensor, such as attention's query, key and value."""

    nodes: list[Any]

    @property
    def convolves(self) -> bool:
        return bool(self.nodes[0].get_type_name() == "Convolution")

    @property
    def padded(self) -> bool:
        return self.convolves and any(
            any(node.get_attributes()[side]) or node.get_attributes()["auto_pad"] != "explicit"
            for node in self.nodes
            for side in ("pads_begin", "pads_end")
        )

    def weights(self) -> list[Tensor]:
        """(outputs, channels, positions in the kernel) for each operation."""
        given = [torch.tensor(node.input_value(1).get_node().data) for node in self.nodes]
        if self.convolves:
            return [weight.flatten(2) for weight in given]
        pairs = zip(given, self.nodes, strict=True)
        return [(w if node.get_transpose_b() else w.T)[..., None] for w, node in pairs]

    def name(self) -> str:
        """By its weights, which stay the same when libraries name or order layers otherwise."""
        sample = torch.cat([w[:4].flatten() for w in self.weights()]).sort().values
        return hashlib.sha256(sample.numpy().data).hexdigest()[:16]


def measure_ranges(network: Converted, views: Sequence[Tensor]) -> State:
    """For each layer to quantise, (3, channels): the value of level 0, the step, and the mean."""
    network = network.clone()
    layers, first = _layers(network), len(network.outputs)
    network.add_results([ops.result(layer.nodes[0].input_value(0)) for layer in layers])
    engine = OpenVinoEngine.compile(network, "float32")
    seen: list[list[Tensor]] = [[] for _ in layers]
    work = torch.zeros(len(layers))
    for batch in _in_pairs(views):
        for n, (layer, maps) in enumerate(zip(layers, engine(batch)[first:], strict=True)):
            maps = maps.movedim(1, -1) if layer.convolves else maps
            for x in maps.chunk(len(batch)):
                x = x.reshape(-1, x.shape[-1])
                mean = x.mean(0)
                spread = (x - mean).abs_().mean(0)
                seen[n].append(torch.stack([x.amin(0), x.amax(0), mean, spread]))
                work[n] += len(x)
    state = {}
    work *= torch.tensor([sum(w.numel() for w in layer.weights()) for layer in layers])
    for layer, rows, own_work in zip(layers, seen, work, strict=True):
        if own_work / work.median() > 0.1:  # a smaller layer would gain nothing
            levels = _levels(layer, torch.stack(rows))
            if levels is not None:
                state[layer.name()] = levels
    return state


def _in_pairs(views: Sequence[Tensor]) -> Iterator[Tensor]:
    """Where they have one shape, since a single view keeps only one stream busy."""
    for _, alike in groupby(views, key=lambda view: view.shape):
        yield from torch.cat(list(alike)).split(2)


def quantise(network: Converted, state: State) -> Converted:
    """Changes the network."""
    if not cpu_has("avx512_vnni"):
        dense = (layer for layer in _layers(network) if not layer.convolves)
        as_convolutions([layer.nodes for layer in dense if layer.name() in state])
    for layer in _layers(network):
        levels = state.get(layer.name())
        if levels is not None:
            _rewrite(layer, *levels)
    network.validate_nodes_and_infer_types()
    return network


def _layers(network: Converted) -> list[Layer]:
    by_input = defaultdict(list)
    for node in network.get_ordered_ops():
        kind = node.get_type_name()
        rank = {"MatMul": 2, "Convolution": 4}.get(kind)
        if not rank:
            continue
        weight = node.input_value(1).get_node()
        if weight.get_type_name() != "Constant":
            continue
        plain = kind == "Convolution" or not node.get_transpose_a()
        if plain and len(weight.shape) == rank and weight.shape[1] > 3:
            by_input[node.input_value(0), kind].append(node)
    return [Layer(nodes) for nodes in by_input.values()]


def _levels(layer: Layer, seen: Tensor) -> Tensor | None:
    """The balance of least expected noise, from each photo's statistics (photos, 4, channels)."""
    low, high, mean = seen[:, 0].amin(0), seen[:, 1].amax(0), seen[:, 2].mean(0)
    # From absolute deviations, since a few huge activations would swamp a sum of squares.
    variance = (1.25 * seen[:, 3].mean(0)).square() + seen[:, 2].var(0, correction=0)
    headroom = HEADROOM_WITH_MANY if len(seen) >= MANY else HEADROOM
    low, high = mean - headroom * _reach(mean - low), mean + headroom * _reach(high - mean)
    if layer.padded:  # its padding is zeros, so zero must stay a level, and the same one
        high = torch.maximum(high, -low)
        low = -high if seen[:, 0].min() < 0 else 0 * low
    width, weight = (
        (high - low).clamp(min=1e-4 * float((high - low).max()) + 1e-12),
        torch.cat(layer.weights()),
    )
    largest, energy = weight.abs().amax(2), weight.square().sum((0, 2))
    columns = largest.amax(0).clamp(min=1e-4 * float(largest.max()) + 1e-12)

    def noise(step: Tensor) -> float:
        of_weights = ((largest * step).amax(1) / LARGEST).square().sum() * (
            variance / step**2
        ).sum()
        return float((energy * step**2).sum() + weight.shape[2] * of_weights) / 12

    shapes = (width**share / columns ** (1 - share) for share in torch.linspace(0.3, 1, 15))
    step = min((shape * (width / shape).max() / 254 for shape in shapes), key=noise)
    if not noise(step) <= NOISE * float((energy * variance).sum()):
        return None
    from_zero = layer.padded and not low.any()
    return torch.stack([low if from_zero else (low + high) / 2 - 128 * step, step, mean])


def _reach(seen: Tensor) -> Tensor:
    """A channel that was quiet on the sample may fire on other photos, as loudly as the rest."""
    return seen.clamp(min=seen.median())


def _rewrite(layer: Layer, start: Tensor, step: Tensor, mean: Tensor) -> None:
    """x = start + step * level, so W x = (W step) level + a constant."""

    def by_channel(values: Tensor) -> Any:
        return ops.constant((values[None, :, None, None] if layer.convolves else values).numpy())

    lowest = -128.0 if layer.padded and start.any() else 0.0
    ends = [ops.constant(torch.tensor(end).numpy()) for end in (lowest, lowest + 255)]
    x = ops.multiply(layer.nodes[0].input_value(0), by_channel(1 / step))
    if not layer.padded:
        x = ops.add(x, by_channel(-start / step))
    levels = ops.fake_quantize(x, *ends, *ends, 256)
    for node, weight in zip(layer.nodes, layer.weights(), strict=True):
        scaled = weight * step[:, None]
        unit = (scaled.abs().amax((1, 2), keepdim=True) / LARGEST).clamp(min=1e-20)
        rounded = (scaled / unit).round()
        # Exact for the mean input, which also cancels what rounding the weights adds on average.
        bias = weight.sum(2) @ mean - (rounded * unit).sum(2) @ ((mean - start) / step + lowest)
        shape = (len(weight), -1, *list(node.input_value(1).shape)[2:])
        stored = ops.convert(ops.constant(rounded.to(torch.int8).reshape(shape).numpy()), "f32")
        units = ops.constant(unit.reshape(-1, *[1] * (len(shape) - 1)).numpy())
        node.input(0).replace_source_output(levels.output(0))
        node.input(1).replace_source_output(ops.multiply(stored, units).output(0))
        if not layer.convolves:
            node.set_transpose_b(True)
        readers = node.output(0).get_target_inputs()
        shifted = ops.add(node, by_channel(bias))
        for reader in readers:
            reader.replace_source_output(shifted.output(0))
