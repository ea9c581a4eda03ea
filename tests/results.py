"""Reading what a run gave."""

import json
from pathlib import Path

import numpy as np


def metrics(folder="out"):
    return json.loads(Path(folder, "metrics.json").read_text())


def scores(predictions):
    return np.array([list(prediction.scores.values()) for prediction in predictions])
