"""Dense layers as 1 x 1 convolutions. Without VNNI, only these gain from int8 in OpenVINO."""

from collections.abc import Sequence
from typing import Any

from eventrec.inference.openvino.engine import ops

_ACTIVATIONS = {
    "Gelu": lambda node, x: ops.gelu(x, node.get_attributes()["approximation_mode"]),
    "Relu": lambda node, x: ops.relu(x),
    "Swish": lambda node, x: ops.swish(x, *node.input_values()[1:]),
}


def as_convolutions(groups: Sequence[Sequence[Any]]) -> None:
    """Replace matrix products, given in the order that they run and grouped by their input.

    A product's bias and activation move with it, so that two in a row need no transposing.
    """
    as_maps: dict[Any, Any] = {}  # for a tensor (..., C), the same values as (1, C, H, W)
    for nodes in groups:
        x = nodes[0].input_value(0)
        added_axes = list(range(4 - len(x.get_partial_shape())))
        maps = as_maps.get(x)
        if not maps:
            channels_last = ops.unsqueeze(x, added_axes) if added_axes else x
            maps = ops.transpose(channels_last, [0, 3, 1, 2])
        for node in nodes:
            weight = node.input_value(1).get_node().data
            if not node.get_transpose_b():
                weight = weight.T
            kernel = ops.constant(weight[..., None, None])  # (out, in, 1, 1)
            y = ops.convolution(maps, kernel, [1, 1], [0, 0], [0, 0], [1, 1])
            y, last = _with_what_follows(y, node)
            back = ops.transpose(y, [0, 2, 3, 1])
            if added_axes:
                back = ops.squeeze(back, added_axes)
            result = back.output(0)
            last.output(0).replace(result)
            as_maps[result] = y


def _with_what_follows(maps: Any, last: Any) -> tuple[Any, Any]:
    """Apply to `maps` the bias and activation that follow the node `last`.

    Returns the new maps, and the last node of the graph that they replace.
    """
    while len(readers := last.output(0).get_target_inputs()) == 1:
        node = readers.pop().get_node()
        kind, other = node.get_type_name(), node.input_values()[-1].get_node()
        if kind in _ACTIVATIONS:
            maps = _ACTIVATIONS[kind](node, maps)
        elif kind == "Add" and other.get_type_name() == "Constant" and _is_bias(other.data):
            maps = ops.add(maps, ops.constant(other.data.reshape(1, -1, 1, 1)))
        else:
            break
        last = node
    return maps, last


def _is_bias(values: Any) -> bool:
    return bool(values.ndim and values.size == values.shape[-1])
