"""Every built-in passes the checks, and the checks catch what they claim to."""

import pytest
import torch

from eventrec import registry, testing
from eventrec_classifiers.linear import Svm
from eventrec_encoders.pooling import Mean

BUILT_IN = [
    (item.component.kind, item.component.name.replace(":NAME", ":conv2"))
    for item in registry().installed
    if item.package == "eventrec" and item.component.kind not in ("backbone", "recipe")
]


@pytest.mark.parametrize(
    ("kind", "name"), [*BUILT_IN, ("backbone", "toy"), ("backbone", "toy-colours")]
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


@pytest.mark.parametrize(
    ("check", "component", "fault"),
    [
        (testing.check_encoder, Maximum, "add up"),
        (testing.check_encoder, Unseeded, "one seed"),
        (testing.check_classifier, Forgetful, "state"),
    ],
)
def test_a_faulty_component_is_caught(check, component, fault):
    with pytest.raises(AssertionError, match=fault):
        check(component)
