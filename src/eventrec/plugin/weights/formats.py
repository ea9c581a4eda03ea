"""Reading safetensors, torch and Caffe files, and filling a network from them."""

from __future__ import annotations

import math
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from eventrec.errors import EventrecError, reason
from eventrec.files import check_unpacked_size, open_regular
from eventrec.plugin.interfaces import State

if TYPE_CHECKING:
    from torch import Tensor, nn


def weights_format(path: Path) -> Literal["safetensors", "torch", "caffemodel"]:
    """The format by the file's first bytes, since published files have all sorts of suffixes."""
    with open_regular(path) as file:
        start = file.read(9)
    if start[4:] == b"\0\0\0\0{":
        return "safetensors"
    return "torch" if start.startswith((b"PK\x03\x04", b"\x80\x02")) else "caffemodel"


def read_weights(path: Path) -> State:
    """A file's tensors by name. Safetensors are mapped, so those never used are never read."""
    form = weights_format(path)
    try:
        if form == "safetensors":
            from safetensors.torch import load_file

            state = load_file(path)
        elif form == "torch":
            state = _read_torch(path)
        else:
            from eventrec.plugin.weights.caffemodel import read_caffemodel

            state = read_caffemodel(path)
        if not state:
            raise ValueError("it holds no tensors")
    except EventrecError:
        raise
    except Exception as error:  # each reader has errors of several types for damaged files
        raise EventrecError(
            f"{path} is not a whole safetensors file, torch state dict or caffemodel "
            f"({reason(error).split('. ')[0]})."
        ) from error
    return state


def _read_torch(path: Path) -> State:
    import torch

    from eventrec.plugin.weights.old_torch import read_old_torch

    if zipfile.is_zipfile(path):
        check_unpacked_size(path)
        # `weights_only` admits tensors and plain containers, and runs no code from the file.
        saved = torch.load(path, map_location="cpu", weights_only=True)
    else:
        saved = read_old_torch(path)
    return {
        name.removeprefix("module."): tensor  # DataParallel adds this prefix
        for name, tensor in saved.get("state_dict", saved).items()
        if isinstance(tensor, torch.Tensor)
    }


def load_weights(
    module: nn.Module, path: Path, rename: Callable[[str], str | None] = lambda layer: layer
) -> None:
    """Fill all of `module`, which may be on the meta device, from a file that matches it.

    `rename` gives the submodule's name for a layer in the file, or None to skip that layer.
    """
    stored = {}
    for key, tensor in read_weights(path).items():
        layer, dot, part = key.rpartition(".")
        name = rename(layer)
        if name is not None:
            stored[name + dot + part] = tensor
    wanted = module.state_dict()
    for key, tensor in wanted.items():
        if key.endswith("num_batches_tracked"):  # older files have no such counter
            stored.setdefault(key, tensor.new_zeros((), device="cpu"))
    if fault := _mismatch(stored, wanted):
        raise EventrecError(f"{path} holds the weights of another architecture: {fault}.")
    state = {key: stored[key].reshape(t.shape).to(t.dtype) for key, t in wanted.items()}
    module.load_state_dict(state, assign=True)


def _mismatch(stored: State, wanted: Mapping[str, Tensor]) -> str | None:
    for key, tensor in wanted.items():
        if key not in stored:
            return f"it has no {key}"
        # A dense layer and the convolution that does its job differ in shape alone.
        have, need = tuple(stored[key].shape), tuple(tensor.shape)
        if (have[:1], math.prod(have)) != (need[:1], math.prod(need)):
            return f"its {key} has the shape {have}, not {need}"
    return next((f"it has an extra {key}" for key in stored if key not in wanted), None)
