"""Checkpoints from before torch 1.6, as the Places365 ResNets are published.

`torch.load` reads these only by letting the file run code. Here a file can name nothing but a
dictionary, a tensor and a kind of number, and each of those stands for something inert.
"""

import math
import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import torch

from eventrec.plugin.interfaces import State

_DTYPES = {
    "FloatStorage": torch.float32,
    "DoubleStorage": torch.float64,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


class _View(NamedTuple):
    """Where a tensor's values are."""

    storage: str
    offset: int
    shape: tuple[int, ...]
    stride: tuple[int, ...]


class _Description(pickle.Unpickler):
    def __init__(self, file: BinaryIO):
        super().__init__(file, encoding="latin-1")  # Python 2 wrote the published files
        self.dtypes: dict[str, torch.dtype] = {}  # of each storage

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *arguments: _View(*arguments[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda view, *_: view
            case "torch" | "torch.cuda", _ if name in _DTYPES:
                return _DTYPES[name]
        raise ValueError(f"it holds the object {module}.{name}")

    def persistent_load(self, reference: Any) -> str:
        _, dtype, key, _device, _length, part_of_another = reference
        if part_of_another:
            raise ValueError("its tensors overlap")
        self.dtypes[key] = dtype
        return str(key)


def read_old_torch(path: Path) -> State:
    """The file has three headers, the description, the storages' keys, and then their values."""
    with path.open("rb") as file:
        parts = [_Description(file) for _ in range(5)]
        *_, saved, keys = [part.load() for part in parts]
        storages = {}
        for key in keys:
            dtype = parts[3].dtypes[key]
            size = int.from_bytes(file.read(8), "little") * dtype.itemsize
            if size > path.stat().st_size - file.tell():
                raise ValueError("it ends too soon")
            storages[key] = torch.empty(size, dtype=torch.uint8)
            file.readinto(storages[key].numpy().data)
            storages[key] = storages[key].view(dtype)
    views = saved.get("state_dict", saved).items()
    return {name: _tensor(view, storages) for name, view in views if isinstance(view, _View)}


def _tensor(view: _View, storages: State) -> torch.Tensor:
    values = storages[view.storage]
    if math.prod(view.shape) > len(values):
        raise ValueError("a tensor is larger than its values")
    return values.as_strided(view.shape, view.stride, view.offset)
