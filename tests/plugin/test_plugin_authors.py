"""From `new-plugin` to a run, through pip; the example package; upgrades; scikit-learn."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import eventrec
from eventrec.plugin.registry import registry

KINDS = ("backbone", "tap", "normalizer", "encoder", "classifier")
EXAMPLE = Path(__file__).parents[2] / "examples/eventrec-bilinear"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """pip, into a folder that this process and its children then import from."""

    def call(*packages):
        flags = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--upgrade")
        pip = [sys.executable, "-m", "pip", "install", *flags, "--target", tmp_path / "site"]
        subprocess.run([*pip, *(Path(package).absolute() for package in packages)], check=True)
        monkeypatch.syspath_prepend(tmp_path / "site")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
        registry.cache_clear()

    yield call
    registry.cache_clear()


def run_tests(*folders):
    subprocess.run([sys.executable, "-m", "pytest", "-q", *folders], check=True)


def test_each_kind_from_scaffold_to_run(cli, example, install):
    for kind in KINDS:
        cli("new-plugin", f"my-{kind}", "--kind", kind)
    install(*(packages := [f"eventrec-my-{kind}" for kind in KINDS]))
    run_tests(*packages)
    listed = {(row["kind"], row["name"]) for row in json.loads(cli("list-plugins", "--json").out)}
    for kind in KINDS:
        assert (kind, f"my-{kind}") in listed
        flags = {"--backbone": "toy", f"--{kind}": f"my-{kind}", "--out": kind}
        assert f"my-{kind}" in cli("run", example, *sum(flags.items(), ())).err
        assert json.loads(Path(kind, "metrics.json").read_text())["map"] > 0.7
    assert "taken" in cli("new-plugin", "my-tap", "--kind", "tap", "--out", "o", code=2).err


@pytest.mark.parametrize("name", ["../up", "two words", "9lives", "fisher", "timm"])
def test_a_name_that_cant_work_is_refused(cli, name):
    cli("new-plugin", name, "--kind", "encoder", code=2)
    assert not os.listdir()


def test_a_scaffold_overwrites_nothing(cli):
    Path("README.md").write_text("mine")
    cli("new-plugin", "a", "--kind", "tap", "--out", ".", code=1)
    assert Path("README.md").read_text() == "mine"


def test_the_example_package_and_its_recipe(cli, example, install):
    install(package := shutil.copytree(EXAMPLE, "package"))
    run_tests(package)
    shown = cli("list-plugins", "bilinear").out
    assert "eventrec-bilinear 0.1.0; licence: MIT" in shown and "bilinear.dimensions" in shown
    cli("run", example, "--recipe", "bilinear", "--backbone", "toy", "--out", "o")
    shutil.rmtree("site"), registry.cache_clear()
    assert "install eventrec-bilinear" in cli("predict", example, "--model", "o", code=1).err


@pytest.mark.parametrize(
    "file", ["eventrec_up/backbone.py", "eventrec_up-0.1.0.dist-info/METADATA"]
)
def test_a_changed_plugin_gets_no_stale_features(example, install, new_process, file):
    install(eventrec.new_plugin("up", "backbone"))
    job = ("extract", example / "val/parade", "--backbone", "up", "--force")
    new_process(*job)
    text = (path := Path("site", file)).read_text()
    path.write_text(text.replace("Version: 0.1.0", "Version: 0.2.0").replace(".relu()", ".abs()"))
    assert "ran on 6" in new_process(*job).stderr


@pytest.fixture
def photos(example):
    paths = sorted(example.glob("train/*/*.jpg"))
    return paths, [path.parent.name for path in paths]


def test_the_classifier_is_eventrecs_model_and_works_in_a_grid_search(example, photos):
    estimator, val = eventrec.EventClassifier(backbone="toy"), sorted(example.glob("val/*/*"))
    with pytest.raises(NotFittedError):
        estimator.predict(val)
    model = eventrec.fit(example, eventrec.make_recipe(backbone="toy"))
    wanted = [list(row.scores.values()) for row in model.predict(val)]
    assert np.allclose(clone(estimator).fit(*photos).predict_proba(val), wanted, atol=1e-4)
    numbers = 5 * np.unique(photos[1], return_inverse=True)[1]  # whose order as text is another
    grid = {"classifier": ["svm", "knn"], "tap": ["global", "local"]}
    search = GridSearchCV(estimator, grid, cv=2, error_score="raise").fit(photos[0], numbers)
    assert search.best_score_ > 0.7 and set(search.predict(val)) == {0, 5, 10, 15, 20}


def test_the_transformer_works_in_a_pipeline(photos):
    features = eventrec.PhotoFeatures(backbone="toy", encoder="fisher")
    grid = {"photofeatures__settings": [{"fisher.gaussians": n} for n in (2, 4)]}
    search = GridSearchCV(make_pipeline(features, LogisticRegression(alpha=0.01)), grid, cv=2)
    column = np.array(photos[0], dtype=str)[:, None]
    assert search.fit(column, photos[1]).best_score_ > 0.7
    with pytest.raises(eventrec.EventrecError, match=r"gone\.jpg can't be read"):
        search.predict([photos[0][0], "gone.jpg"])
