"""A third party's own tap, normalizer, encoder and classifier, all of which can match text."""

import torch
from toy_classifier import NearestPrompt


class Top:
    keeps_direction = True

    def select(self, layers):
        return [layers.usual_global]

    def __call__(self, maps):
        return maps[0]


class Halve:
    keeps_direction = True

    def __call__(self, maps):
        return [maps / 2]


class Total:
    keeps_direction, sample_size, normalizer = True, 0, "toy-halve"

    def __init__(self):
        self.state = {}

    def fit(self, descriptors, seed):
        return self

    def accumulate(self, descriptors):
        return descriptors.sum(1)

    def finish(self, sums, count):
        return sums


class ByName:
    reads_text, text_weight = True, 50

    def __init__(self):
        self.state = {}

    def fit(self, rows, labels, classes, seed, texts):
        self.state = {"texts": texts.clone()}
        return self

    def scores(self, vectors):
        return self.text_weight * torch.mm(vectors, self.state["texts"].T)

    def none_classifier(self):
        return NearestPrompt()
