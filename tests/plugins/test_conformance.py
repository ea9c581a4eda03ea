"""Every built-in passes the checks, and the checks catch what they claim to."""

from pathlib import Path

import pytest
import torch
from torch import nn
from toy_backbone import Toy

from eventrec import registry, testing
from eventrec_classifiers.linear import Svm
from eventrec_encoders.pooling import Mean

BUILT_IN = [
    (item.component.kind, item.component.name.replace(":NAME", ":conv2"))
    for item in registry().installed
    if item.package == "eventrec" and item.component.kind not in ("backbone", "recipe", "preset")
]


@pytest.mark.parametrize(
    ("kind", "name"),
    [*BUILT_IN, ("backbone", "toy"), ("backbone", "toy-colours"), ("classifier", "toy-nearest")],
)
def test_component_conforms(kind, name):
    testing.check(kind, name)


@pytest.mark.parametrize(
    ("normalizer", "fault"),
    [
        (lambda maps: [maps / maps.sum(1, keepdim=True)], "NaN"),
        (lambda maps: [maps - maps.mean(0)], "rest of the batch"),
        (lambda maps: [maps.mul_(2)], "changed its input"),
        (lambda maps: [maps + torch.rand_like(maps)], "called again"),
        (lambda maps: [maps.flatten(2)], "shape"),
        (lambda maps: maps, "list of maps"),
    ],
)
def test_a_faulty_normalizer_is_caught(normalizer, fault):
    with pytest.raises(AssertionError, match=fault):
        testing.check_normalizer(lambda: normalizer)


class Maximum(Mean):
    def accumulate(self, descriptors):
        return descriptors.amax(1)


class Unseeded(Mean):
    sample_size = 10

    def fit(self, descriptors, seed):
        self.state = {"scale": torch.rand(12)}
        return self

    def finish(self, sums, count):
        return sums * self.state["scale"]


class Forgetful(Svm):
    shift = 0

    def fit(self, *arguments):
        self.shift = 1
        return super().fit(*arguments)

    def scores(self, vectors):
        return super().scores(vectors) + self.shift


class Stateless(Mean):
    sample_size = 10

    def fit(self, descriptors, seed):
        self.centre = descriptors.mean(0)
        return self

    def accumulate(self, descriptors):
        return (descriptors - self.centre).sum(1)


class Relabelling(Svm):
    def fit(self, rows, labels, *rest):
        return super().fit(rows, labels.copy_(labels.flip(0)), *rest)


class Flat(Toy):
    def network(self, layers, weights):
        network = super().network(layers, weights)
        network.register_forward_hook(lambda _, __, maps: [m.flatten(1) for m in maps])
        return network


class BatchNormed(Toy):
    def network(self, layers, weights):
        norm = nn.BatchNorm2d(3, track_running_stats=False)
        return nn.Sequential(norm, super().network(layers, weights))


class Lost:
    def select(self, layers):
        return ["conv9"]


@pytest.mark.parametrize(
    ("check", "component", "fault"),
    [
        (testing.check_encoder, Maximum, "add up"),
        (testing.check_encoder, Unseeded, "one seed"),
        (testing.check_classifier, Forgetful, "state"),
        (testing.check_encoder, Stateless, "saved and loaded"),
        (testing.check_classifier, Relabelling, "changed its input"),
        (testing.check_backbone, Flat, "shape"),
        (testing.check_backbone, BatchNormed, "rest of the batch"),
        (testing.check_tap, Lost, "backbone's layers"),
    ],
)
def test_a_faulty_component_is_caught(check, component, fault):
    with pytest.raises(AssertionError, match=fault):
        check(component)


@pytest.mark.parametrize("code", ["import numpy\n{}", "{}\n    import numpy"])
def test_a_heavy_import_at_registration_is_caught(code, tmp_path, monkeypatch):
    Path("heavy.py").write_text(code.format("def eventrec_components():\n    yield from ()"))
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(AssertionError, match="imports numpy"):
        testing.check_registration("heavy")
