"""The SVMs of all classes at once, by dual coordinate descent over shuffled blocks of rows.

The method is that of Yu et al., "Large linear classification when data cannot fit in memory".
Memory holds a block, the weights, and a number for each row and class.
"""

import random

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from eventrec.plugin import Rows, State

BLOCK = 128
GAP, MAX_PASSES = 0.003, 200  # it stops when the objective is within GAP of its least

Floats = NDArray[np.float32]


def fit_streaming(rows: Rows, labels: Tensor, classes: int, C: float, seed: int) -> State:
    # Centred rows are nearly orthogonal, which coordinate descent likes. The bias is the weight
    # of a constant feature, as in LIBLINEAR; its penalty is nothing beside so many losses.
    mean = (sum(block.sum(0) for block in rows.blocks()) / torch.tensor(len(rows))).numpy()
    weight, bias = np.zeros((classes, len(mean)), np.float32), np.zeros(classes, np.float32)
    duals = np.zeros((len(rows), classes), np.float32)  # each times its sign
    order, shuffle = list(range(len(rows))), random.Random(seed).shuffle
    for _ in range(MAX_PASSES):
        shuffle(order)
        loss = slack = 0.0
        for start in range(0, len(order), BLOCK):
            chosen = order[start : start + BLOCK]
            x = rows.take(chosen).matrix().numpy()
            x -= mean
            signs = np.where(labels.numpy()[chosen, None] == np.arange(classes), 1, -1)
            short = (signs - x @ weight.T - bias).astype(np.float32)  # of the margin
            hinge = C * (signs * short).clip(min=0)
            loss, slack = loss + hinge.sum(), slack + (hinge - duals[chosen] * short).sum()
            ends = (
                (C * signs).clip(max=0) - duals[chosen],
                (C * signs).clip(min=0) - duals[chosen],
            )
            steps = _sweep(x @ x.T + 1, short, *ends)
            duals[chosen] += steps
            weight += steps.T @ x
            bias += steps.sum(0)
        if slack <= GAP * (loss + np.square(weight).sum() / 2):  # the duality gap
            break
    return {"weight": torch.from_numpy(weight), "bias": torch.from_numpy(bias - weight @ mean)}


def _sweep(gram: Floats, short: Floats, lowest: Floats, highest: Floats) -> Floats:
    """(B, K): the best change of each row's duals in turn, within their bounds."""
    steps = np.zeros_like(short)
    for row, products in enumerate(gram):
        wanted = (short[row] - products[:row] @ steps[:row]) / products[row]
        np.minimum(np.maximum(wanted, lowest[row]), highest[row], out=steps[row])
    return steps
