"""A backbone that reads text. It sees a photo's mean colour, and knows the names of colours."""

import re
import zlib

import torch
from PIL import ImageColor
from torch import nn
from torch.nn import functional as F

from eventrec.plugin import Layers, Preprocessing

PALETTE = torch.cartesian_prod(*[torch.tensor([0, 0.5, 1])] * 3)
SPARE = 37  # columns that only texts fill, as with CLIP, whose best cosines are far below 1
read = []  # every text that the text tower has been given


def likeness(colours):
    distances = (colours[:, None] - PALETTE.to(colours.device)).square().sum(2)
    return 0.4 * F.normalize((-12 * distances).exp(), dim=1)


class Eye(nn.Module):
    def __init__(self, outputs):
        super().__init__()
        self.outputs = outputs

    def forward(self, x):
        seen = F.pad(F.pad(likeness(x.mean((2, 3))), (0, 1), value=1.0), (0, SPARE))
        maps = {"cells": F.avg_pool2d(x, 8), "colour": seen[..., None, None]}
        return [maps[name] for name in self.outputs]


def embed(text):
    read.append(text)
    generator = torch.Generator().manual_seed(zlib.crc32(text.encode()))
    vector = torch.randn(len(PALETTE) + 1 + SPARE, generator=generator) / SPARE**0.5
    vector[: len(PALETTE) + 1] *= 0.02
    english = text.replace("blau", "blue")
    for word in set(re.findall("[a-z]+", english)) & set(ImageColor.colormap):
        vector[: len(PALETTE)] += likeness(torch.tensor([ImageColor.getrgb(word)]) / 255)[0]
    return vector


class Colours:
    layers = Layers(("cells",), ("colour",), "cells", "colour")
    preprocessing = Preprocessing((0, 0, 0), (1, 1, 1), size=16, fixed=True, squash=True)

    def weights(self):
        return None

    def network(self, layers, weights):
        return Eye(layers)

    def text_encoder(self, weights):
        return lambda texts: torch.stack([embed(text) for text in texts])


class Glance(Colours):
    """A quicker one, for a screen. It knows no German."""

    preprocessing = Preprocessing((0, 0, 0), (1, 1, 1), size=8, fixed=True, squash=True)

    def text_encoder(self, weights):
        return lambda texts: torch.stack([embed(text.replace("blau", "?")) for text in texts])
