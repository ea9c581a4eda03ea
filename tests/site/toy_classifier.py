"""A third party's classifier, which brings its own way to say none."""

import torch
from torch.nn import functional as F


class NearestPrompt:
    negative_prompts = ("white", "black", "yellow")

    def __init__(self):
        self.state = {}

    def fit(self, examples):
        if examples.texts is not None:
            scale = torch.tensor(examples.logit_scale)
            self.state = {"texts": examples.texts, "none": examples.negative_texts, "scale": scale}
        return self

    def scores(self, vectors):
        none = (vectors @ self.state["none"].T).amax(1, keepdim=True)
        return self.state["scale"] * torch.cat([vectors @ self.state["texts"].T, none], 1)


class Nearest:
    def __init__(self):
        self.state = {}

    def fit(self, rows, labels, classes, seed):
        self.state = {"means": F.normalize(rows.combine(F.one_hot(labels, len(classes)).T.float()))}
        return self

    def scores(self, vectors):
        return vectors @ self.state["means"].T

    def none_classifier(self):
        return NearestPrompt()
