"""Writes caffemodels byte by byte, so that the reader isn't tested against its own schema."""

import re

import numpy as np


def varint(number):
    groups = [number >> shift & 127 for shift in range(0, max(1, number.bit_length()), 7)]
    return bytes([*(group | 128 for group in groups[:-1]), groups[-1]])


def field(number, payload):
    if isinstance(payload, int):
        return varint(number << 3) + varint(payload)
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def write_caffemodel(path, layers, v1=False):
    """`layers` has each layer's weight and bias by name."""
    with open(path, "wb") as file:
        for name, arrays in layers.items():
            message = field(4 if v1 else 1, name.encode())
            for array in arrays:
                if v1:
                    axes = (1,) * (4 - array.ndim) + array.shape
                    shape = b"".join(field(number, size) for number, size in enumerate(axes, 1))
                else:
                    shape = field(7, field(1, b"".join(map(varint, array.shape))))
                message += field(6 if v1 else 7, shape + field(5, array.astype("<f4").tobytes()))
            file.write(field(2 if v1 else 100, message))
    return path


def random_layers(prototxt, seed=0):
    """Seeded weights for a definition, with shapes worked out from the definition alone."""
    random, channels, layers = np.random.default_rng(seed), {"data": 3}, {}
    for text in re.split(r"layer\s*{", prototxt.read_text())[1:]:
        name, kind, top = (re.search(f'{key}: "(.+?)"', text)[1] for key in ("name", "type", "top"))
        inputs = channels[top] = sum(channels[b] for b in re.findall('bottom: "(.+?)"', text))
        if kind in ("Convolution", "InnerProduct"):
            outputs = channels[top] = int(re.search(r"num_output: (\d+)", text)[1])
            if kind == "Convolution":
                shape = (inputs, *[int(re.search(r"kernel_size: (\d+)", text)[1])] * 2)
            else:
                shape = (inputs * (49 if name == "fc6" else 1),)
            weight = random.random((outputs, *shape), np.float32) - 0.5
            layers[name] = weight * float(np.sqrt(24 / np.prod(shape))), random.normal(size=outputs)
    return layers
