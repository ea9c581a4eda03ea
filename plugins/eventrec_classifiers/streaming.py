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
GAP = 0.003  # stop when the duality gap is at most this share of the objective
MAX_PASSES = 200

Floats = NDArray[np.float32]


def fit_streaming(rows: Rows, labels: Tensor, classes: int, C: float, seed: int) -> State:
    # Centred rows are nearly orthogonal, so coordinate descent converges sooner. The bias is the
    # weight of a constant feature, as in LIBLINEAR; with this many rows its penalty is negligible.
    mean = (sum(block.sum(0) for block in rows.blocks()) / torch.tensor(len(rows))).numpy()
    weight, bias = np.zeros((classes, len(mean)), np.float32), np.zeros(classes, np.float32)
    duals = np.zeros((len(rows), classes), np.float32)  # each multiplied by its sign, +1 or -1
    order = list(range(len(rows)))
    generator = random.Random(seed)
    for _ in range(MAX_PASSES):
        generator.shuffle(order)
        loss = duality_gap = 0.0
        for start in range(0, len(order), BLOCK):
            chosen = order[start : start + BLOCK]
            x = rows.take(chosen).matrix().numpy()
            x -= mean
            signs = np.where(labels.numpy()[chosen, None] == np.arange(classes), 1, -1)
            residuals = (signs - x @ weight.T - bias).astype(np.float32)
            hinge = C * (signs * residuals).clip(min=0)
            loss += hinge.sum()
            duality_gap += (hinge - duals[chosen] * residuals).sum()
            # The steps that keep each dual between 0 and C times its sign.
            lowest = (C * signs).clip(max=0) - duals[chosen]
            highest = (C * signs).clip(min=0) - duals[chosen]
            steps = _sweep(x @ x.T + 1, residuals, lowest, highest)
            duals[chosen] += steps
            weight += steps.T @ x
            bias += steps.sum(0)
        if duality_gap <= GAP * (loss + np.square(weight).sum() / 2):
            break
    return {"weight": torch.from_numpy(weight), "bias": torch.from_numpy(bias - weight @ mean)}


def _sweep(gram: Floats, residuals: Floats, lowest: Floats, highest: Floats) -> Floats:
    """(B, K): the best change of each row's duals in turn, within their bounds."""
    steps = np.zeros_like(residuals)
    for row, products in enumerate(gram):
        wanted = (residuals[row] - products[:row] @ steps[:row]) / products[row]
        np.minimum(np.maximum(wanted, lowest[row]), highest[row], out=steps[row])
    return steps
