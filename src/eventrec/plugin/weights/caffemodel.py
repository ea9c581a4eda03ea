"""Reads the weights in a caffemodel, in the V1 or V2 layout."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from eventrec.files import check_size
from eventrec.plugin.interfaces import State

# The fields of caffe.proto that hold weights: name, number and type. `data` is packed floats. It is
# declared as bytes here, so that NumPy reads it in one piece.
_MESSAGES = {
    "Shape": [("dim", 1, "repeated int64")],
    "Blob": [
        ("num", 1, "int32"),
        ("channels", 2, "int32"),
        ("height", 3, "int32"),
        ("width", 4, "int32"),
        ("data", 5, "repeated bytes"),
        ("shape", 7, "Shape"),
    ],
    "V1Layer": [("name", 4, "bytes"), ("blobs", 6, "repeated Blob")],
    "Layer": [("name", 1, "bytes"), ("blobs", 7, "repeated Blob")],
    "Net": [("layers", 2, "repeated V1Layer"), ("layer", 100, "repeated Layer")],
}


def read_caffemodel(path: Path) -> State:
    """Each layer's first two blobs are LAYER.weight and LAYER.bias; any others are numbered."""
    check_size(path, path.stat().st_size, 2**31)  # protobuf's own limit
    net = _net_class().FromString(path.read_bytes())
    state = {}
    for layer in (*net.layers, *net.layer):
        for number, blob in enumerate(layer.blobs):
            part = ("weight", "bias")[number] if number < 2 else number
            values = np.frombuffer(bytearray().join(blob.data), "<f4")
            state[f"{layer.name.decode()}.{part}"] = torch.from_numpy(
                values.reshape(_shape(blob, number))
            )
    return state


def _shape(blob: Any, number: int) -> list[int]:
    if blob.HasField("shape"):
        return list(blob.shape.dim)
    # Old blobs always have four axes: a bias is (1, 1, 1, out), a dense weight (1, 1, out, in).
    if number > 0:
        return [-1]
    shape = [blob.num, blob.channels, blob.height, blob.width]
    return shape[2:] if shape[:2] == [1, 1] else shape


@cache
def _net_class() -> Any:
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="caffe.proto")
    for message, fields in _MESSAGES.items():
        added = file.message_type.add(name=message)
        for name, number, declared in fields:
            repeated, _, kind = declared.rpartition(" ")
            added.field.add(
                name=name,
                number=number,
                label=field.LABEL_REPEATED if repeated else field.LABEL_OPTIONAL,
                type=getattr(field, f"TYPE_{kind.upper()}", field.TYPE_MESSAGE),
                type_name=f".{kind}" if kind in _MESSAGES else None,
            )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Net"))
