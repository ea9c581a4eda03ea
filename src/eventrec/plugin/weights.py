"""Reading a weights file, and loading it into a network."""

from __future__ import annotations

import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from eventrec.errors import EventrecError, reason
from eventrec.plugin.interfaces import State

if TYPE_CHECKING:
    from torch import nn


def read_weights(path: Path) -> State:
    """The tensors of a safetensors file. They are mapped, so those never used are never read."""
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        state = load_file(path)
    except SafetensorError as error:
        raise EventrecError(f"{path} is not a whole safetensors file ({reason(error)}).") from None
    if not state:
        raise EventrecError(f"{path} holds no tensors.")
    return state


def load_weights(module: nn.Module, path: Path, names: Mapping[str, str] | None = None) -> None:
    """Fill all of `module`, which may be on the meta device, from a file.

    `names` maps a submodule's name to the file's name for it, where they differ.
    """
    stored, state = read_weights(path), {}
    for key, wanted in module.state_dict().items():
        layer, dot, part = key.rpartition(".")
        tensor = stored.get((names or {}).get(layer, layer) + dot + part)
        # A dense layer and the convolution that does its job differ in shape alone.
        if tensor is None or _matrix(tensor.shape) != _matrix(wanted.shape):
            found = "missing" if tensor is None else f"of shape {tuple(tensor.shape)}"
            raise EventrecError(
                f"{path} holds another architecture's weights: {key} should be "
                f"of shape {tuple(wanted.shape)} and is {found}."
            )
        state[key] = tensor.reshape(wanted.shape).to(wanted.dtype)
    module.load_state_dict(state, assign=True)


def _matrix(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (*shape[:1], math.prod(shape[1:]))
