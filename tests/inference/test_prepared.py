"""A backbone that ships its int8 ranges runs in int8 by default, with vectors that last."""

from pathlib import Path

import pytest
import torch
import toy_backbone
from safetensors.torch import save_file

import eventrec
from eventrec import make_recipe
from eventrec.inference.hardware import cpu_has
from eventrec.plugin import HasPreparedFile

pytestmark = pytest.mark.skipif(not cpu_has("avx2"), reason="int8 is the default on x86 only")
TOY = ("--backbone", "toy")


@pytest.fixture(autouse=True)
def published(monkeypatch, tmp_path):
    """The toy network with a file of weights, and a place for its ranges."""
    monkeypatch.delenv("EVENTREC_ENGINE")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    save_file(toy_backbone.ToyNet([], 0).state_dict(), weights := tmp_path / "toy.safetensors")
    monkeypatch.setattr(toy_backbone.Toy, "weights", lambda _: weights)
    monkeypatch.setattr(toy_backbone.Toy, "prepared_file", lambda *_: tmp_path / "prepared", False)
    yield
    HasPreparedFile._abc_caches_clear()  # else isinstance remembers that the toy had the method


def precision(model):
    return model.pipeline.backbones[0].runner.choose_precision()


def test_it_is_the_default_for_the_global_layer_of_those_weights(example):
    (earlier := eventrec.fit(example, make_recipe(backbone="toy"))).save("earlier")
    eventrec.prepare_backbone("toy", example / "train/parade")
    assert precision(eventrec.fit(example, make_recipe(backbone="toy"))) == "int8"
    assert precision(eventrec.load("earlier")) == precision(earlier) != "int8"
    assert precision(eventrec.load("earlier", precision="int8")) == "int8"
    local = make_recipe(backbone="toy", tap="local")
    assert precision(eventrec.fit(example, local, shots=2)) != "int8"
    save_file(toy_backbone.ToyNet([], 1).state_dict(), "other.safetensors")
    other = eventrec.fit(example, make_recipe(backbone="toy"), shots=2, weights="other.safetensors")
    assert precision(other) != "int8"


def test_a_refit_reuses_the_librarys_vectors(cli, example, data):
    eventrec.prepare_backbone("toy", example / "train/parade")
    cli("scan", data / "val", *TOY)
    for seed in (1, 2):
        cli("run", example, *TOY, "--shots", 3, "--seed", seed, "--out", "run", "--force")
        done = cli("tag", data / "val", "--model", "run", "--no-reject", "--no-cache", "--dry-run")
        assert "the network ran on none" in done.err


def test_a_library_keeps_its_precision_and_vectors(example, data):
    def scan(**options):
        return eventrec.scan(data / "val", make_recipe(backbone="toy"), cache=False, **options)

    before = scan().network_runs
    eventrec.prepare_backbone("toy", example / "train/parade")
    Path(data / "train/parade/00.jpg").rename(data / "val/new.jpg")
    assert scan().network_runs == 1
    assert scan(precision="float32").network_runs == 0  # so the new photo is in floating point
    assert scan(precision="int8").network_runs == before + 1
