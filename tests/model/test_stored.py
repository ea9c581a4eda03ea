"""Files written by a release open, with the same results, in every later one."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

import eventrec

FORMAT_1 = Path(__file__).parents[1] / "stored/format-1"
FORMAT_2 = Path(__file__).parents[1] / "stored/format-2"
FORMAT_3 = Path(__file__).parents[1] / "stored/format-3"


def scores(model):
    return [prediction.scores for prediction in model.predict(FORMAT_1 / "photos")]


@pytest.mark.parametrize("name", ["svm", "knn"])
def test_models(name):
    wanted = json.loads((FORMAT_1 / "scores.json").read_text())[name]
    got = scores(eventrec.load(FORMAT_1 / f"{name}.eventrec"))
    assert got == [pytest.approx(row, abs=1e-3) for row in wanted]


@pytest.mark.parametrize("name", ["names", "int8"])
def test_models_that_can_say_none(name):
    wanted = json.loads((FORMAT_2 / "predictions.json").read_text())[name]
    model = eventrec.load(FORMAT_2 / f"{name}.eventrec", precision="float32")
    closed = model.predict(FORMAT_2 / "photos", reject=False)
    assert [row.scores for row in closed] == [pytest.approx(r["scores"], abs=1e-3) for r in wanted]
    rows = model.predict(FORMAT_2 / "photos")
    assert [row.label for row in rows] == [row["label"] for row in wanted]
    assert all(sum(row.scores.values()) < 0.5 for row in rows if not row.label)
    model.save("again")
    assert eventrec.load("again").predict(FORMAT_2 / "photos") == rows


def test_a_model_of_format_1_tags_only_when_told_not_to_reject(cli):
    job = ("tag", FORMAT_1 / "photos", "--model", FORMAT_1 / "svm.eventrec", "--dry-run")
    assert "--no-reject" in cli(*job, code=1).err
    assert cli(*job, "--no-reject").out.count("create") == 2


@pytest.mark.parametrize("name", ["names", "archive"])
def test_models_with_a_classifier_of_none(name):
    wanted = json.loads((FORMAT_3 / "predictions.json").read_text())[name]
    model = eventrec.load(FORMAT_3 / f"{name}.eventrec", precision="float32")
    for got, row in zip(model.predict(FORMAT_2 / "photos"), wanted, strict=True):
        assert (got.label, got.scores) == (row["label"], pytest.approx(row["scores"], abs=1e-3))


def test_a_stored_int8_calibration_finds_its_layers(monkeypatch):
    monkeypatch.delenv("EVENTREC_ENGINE")
    rounded, exact = (
        eventrec.load(FORMAT_2 / "int8.eventrec", precision=precision, device="cpu")
        .pipeline.backbones[0]
        .runner.open_engine()(torch.full((1, 64, 64, 3), 99, dtype=torch.uint8))[0]
        for precision in ("auto", "float32")
    )
    assert 1e-3 < (rounded - exact).norm() / exact.norm() < 0.05


def test_a_recipe_and_a_fine_tuned_network_give_the_exported_features():
    eventrec.extract(FORMAT_1 / "photos", "new.npz", FORMAT_1 / "recipe.toml", precision="float32")
    old, new = np.load(FORMAT_1 / "features.npz"), np.load("new.npz")
    assert old["format"] == 1
    assert [FORMAT_1 / path for path in old["paths"]] == [Path(path) for path in new["paths"]]
    np.testing.assert_allclose(new["features"], old["features"], atol=1e-4)
