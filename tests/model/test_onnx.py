"""Exported graphs in ONNX Runtime, through the example that needs no torch."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import timm
import torch
from safetensors.torch import save_file

import eventrec
from helpers import clouds, painted_set

SCRIPT = Path(__file__).parents[2] / "examples/predict_onnx.py"
WITHOUT_OURS = (
    "import runpy, sys; sys.modules.update(torch=None, eventrec=None, onnx=None); "
    "sys.argv.pop(0); runpy.run_path(sys.argv[0])"
)


def check(cli, model, photos):
    for number, size in enumerate([(300, 500), (1600, 500), (200, 200)]):
        clouds(number, size).save(f"other{number}.jpg")
    photos = [*photos, *Path().glob("other*.jpg")]
    model.save("model")
    cli("export", "model", "--output", "model.onnx")
    command = [sys.executable, "-c", WITHOUT_OURS, SCRIPT, "model.onnx", *photos]
    rows = map(json.loads, subprocess.check_output(command).splitlines())
    for row, wanted in zip(rows, model.predict(photos), strict=True):
        assert row["scores"] == pytest.approx(wanted.scores, abs=1e-3)
        assert row["label"] == wanted.label


def test_two_networks_fused_by_scores_with_an_archive(cli, example):
    recipe = eventrec.make_recipe(backbone=["toy", "toy-small"], settings={"fuse": "scores"})
    model = eventrec.fit(example, recipe, archive=example / "val", precision="float32")
    assert any(classifier.knee for classifier in model.head.classifiers)
    check(cli, model, sorted(example.glob("val/*/00.jpg")))


def test_names_with_a_background(cli):
    data = painted_set({"red": "red", "blue": "blue", "Non-Class": "grey"})
    recipe = eventrec.make_recipe(backbone="toy-colours")
    model = eventrec.fit(data, recipe, labels=["lime"], precision="float32")
    check(cli, model, sorted(Path(data).glob("val/*/*0.png")))


def test_a_fine_tuned_timm_network(cli, example):
    torch.manual_seed(0)
    save_file(timm.create_model("test_resnet").state_dict(), "start")
    recipe = eventrec.make_recipe(
        backbone="timm:test_resnet",
        finetune=True,
        classifier="logistic",
        settings={"finetune.steps": 2, "finetune.batch": 4},
    )
    model = eventrec.fit(example, recipe, weights="start", precision="float32", shots=4)
    check(cli, model, sorted(example.glob("val/*/00.jpg")))


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ({"encoder": "vlad"}, 2, "The encoder vlad on the local layer conv2 of toy"),
        ({"views": "dense"}, 2, "The dense views"),
        ({"classifier": "knn"}, 1, "The classifier knn"),
    ],
)
def test_what_stops_an_export_is_named(flags, code, message, cli, example):
    eventrec.fit(example, eventrec.make_recipe(backbone="toy", **flags), shots=2).save("model")
    assert message in cli("export", "model", code=code).err
    assert not Path("model.onnx").exists()
