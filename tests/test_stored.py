"""Files written by a release open, with the same results, in every later one."""

import json
from pathlib import Path

import numpy as np
import pytest

import eventrec

FORMAT_1 = Path(__file__).parent / "stored/format-1"


def scores(model):
    return [prediction.scores for prediction in model.predict(FORMAT_1 / "photos")]


@pytest.mark.parametrize("name", ["svm", "knn"])
def test_models(name):
    wanted = json.loads((FORMAT_1 / "scores.json").read_text())[name]
    got = scores(eventrec.load(FORMAT_1 / f"{name}.eventrec"))
    assert got == [pytest.approx(row, abs=1e-3) for row in wanted]


def test_a_recipe_and_a_fine_tuned_network_give_the_exported_features():
    eventrec.extract(FORMAT_1 / "photos", "new.npz", FORMAT_1 / "recipe.toml", precision="float32")
    old, new = np.load(FORMAT_1 / "features.npz"), np.load("new.npz")
    assert old["format"] == 1
    assert [FORMAT_1 / path for path in old["paths"]] == [Path(path) for path in new["paths"]]
    np.testing.assert_allclose(new["features"], old["features"], atol=1e-4)
