"""Fitted models: their vectors, their scores and their file."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from sklearn.svm import SVC

import eventrec
from eventrec import EventrecError, make_recipe
from eventrec.inference.views import make_views
from eventrec.model import file as model_format
from results import scores


def vectors(model, paths):
    eventrec.extract(paths, "vectors.npz", model, force=True)
    return torch.tensor(np.load("vectors.npz")["features"])


@pytest.mark.parametrize("views", ["single", "dense", "paper"])
def test_vectors_follow_the_papers_equations(views, example):
    """Each view normalised alone, summed, scaled to unit length, weighted and joined."""
    from toy_backbone import Toy

    recipe = make_recipe(
        backbone="toy",
        tap=["conv2", "fc"],
        normalizer="spatial",
        views=views,
        settings={"streams.1.weight": 0.5},
    )
    model = eventrec.fit(example, recipe, shots=1, precision="float32")
    path, local, pooled = example / "val/parade/00.jpg", 0, 0
    for group in make_views(
        eventrec.decode(path, 64 if views == "single" else 128), views, Toy().preprocessing
    ):
        pixels = (group.permute(0, 3, 1, 2) / 255 - 0.5) / 0.25
        conv2, fc = Toy().network(["conv2", "fc"], None).eval().requires_grad_(False)(pixels)
        local += (conv2 / (conv2.amax((2, 3), keepdim=True) + 1e-6)).sum((0, 2, 3))
        pooled += fc.sum((0, 2, 3))
    wanted = torch.cat([local / local.norm(), 0.5 * pooled / pooled.norm()])
    torch.testing.assert_close(vectors(model, [path])[0], wanted)


def test_raw_scores_are_those_of_svc_on_the_models_vectors(model_file, example):
    model = eventrec.load(model_file)
    train, val = (sorted(example.glob(f"{split}/*/*.jpg")) for split in ("train", "val"))
    x, test, y = (
        vectors(model, train),
        vectors(model, val),
        np.array([p.parent.name for p in train]),
    )
    wanted = [
        SVC(kernel="linear").fit(x, y == name).decision_function(test) for name in model.classes
    ]
    np.testing.assert_allclose(scores(model.predict(val, raw=True)).T, wanted, atol=2e-3)
    assert list(model.head.widths) == [2 * 8 * 2 * 24, 48]


@pytest.mark.parametrize(("encoder", "classifier"), [("fisher", "svm"), ("vlad", "knn")])
def test_a_new_process_gives_the_same_scores(encoder, classifier, example, new_process):
    recipe = make_recipe(backbone="toy", encoder=encoder, classifier=classifier)
    run = eventrec.run(example, recipe, out="out", precision="float32")
    done = new_process(
        "predict", example / "val", "--model", "out", "--format", "jsonl", "--no-cache"
    )
    got = [list(json.loads(line)["scores"].values()) for line in done.stdout.splitlines()]
    np.testing.assert_allclose(got, scores(run.evaluation.predictions), atol=1e-6)


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 2e-2)])
def test_scores_do_not_depend_on_the_batch(precision, tolerance, model_file, example):
    model = eventrec.load(model_file, precision=precision, cache=False)
    together = model.predict(example / "val")
    alone = [model.predict(prediction.path)[0] for prediction in together]
    np.testing.assert_allclose(scores(alone), scores(together), atol=tolerance)
    np.testing.assert_allclose(scores(together).sum(1), 1)


def test_the_seed_decides_the_fit(example):
    recipe = make_recipe(backbone="toy", encoder="fisher", settings={"fisher.gaussians": 4})
    means = [
        eventrec.fit(example, recipe, seed=seed).pipeline.streams[0].encoders[0].state["means"]
        for seed in (0, 0, 1)
    ]
    assert torch.equal(means[0], means[1])
    assert not torch.equal(means[0], means[2])


def test_the_descriptor_sample_is_bounded(example, monkeypatch):
    from eventrec_encoders.vlad import Vlad

    sizes, fit = [], Vlad.fit
    monkeypatch.setattr(
        Vlad, "fit", lambda self, x, seed: sizes.append(len(x)) or fit(self, x, seed)
    )
    settings = {"vlad.sample_size": 600}
    eventrec.fit(
        example, make_recipe(backbone="toy", encoder="vlad", views="dense", settings=settings)
    )
    assert len(sizes) == 2
    assert all(600 <= size < 2 * 600 for size in sizes)


@pytest.mark.parametrize("classifier", ["svm", "logistic", "knn"])
def test_blank_tiny_and_lone_photos_give_finite_scores(classifier):
    for name, size in (("white", (1, 1)), ("black", (4000, 2))):
        Path(name).mkdir()
        Image.new("RGB", size, name).save(f"{name}/a.png")
    model = eventrec.fit(".", make_recipe(backbone="toy", encoder="fisher", classifier=classifier))
    predictions = model.predict(".")
    assert np.isfinite(scores(predictions)).all()
    assert [prediction.label for prediction in predictions] == ["black", "white"]


@pytest.mark.parametrize("damage", ["empty", "cut", "header", "tensor", "other"])
def test_a_damaged_model_is_refused(damage, model_file):
    whole = model_file.read_bytes()
    Path("bad").write_bytes(
        {
            "cut": whole[:-9],
            "header": whole.replace(b"parade", b"parody"),
            "tensor": whole[:-1] + bytes([whole[-1] ^ 1]),
        }.get(damage, b"")
    )
    if damage == "other":
        save_file({"a": torch.zeros(1)}, "bad")
    with pytest.raises(EventrecError, match="damaged or not an eventrec model"):
        eventrec.load("bad")


def test_a_newer_format_or_a_missing_plugin_says_what_to_install(model_file, monkeypatch):
    model = eventrec.load(model_file)
    with monkeypatch.context() as patch:
        patch.setattr(model_format, "FORMAT", 99)
        model.save("newer")
    with pytest.raises(EventrecError, match="upgrade eventrec"):
        eventrec.load("newer")
    found = eventrec.registry()
    monkeypatch.setattr(found, "installed", [i for i in found.installed if i.package == "eventrec"])
    with pytest.raises(EventrecError, match="needs the backbone 'toy'; install toy-plugin"):
        eventrec.load(model_file)


def test_a_failed_save_leaves_the_old_file(model_file, monkeypatch):
    model = eventrec.load(model_file)
    Path("out").mkdir()
    Path("out/m").write_text("old")
    with pytest.raises(EventrecError, match="already exists"):
        model.save("out/m")
    monkeypatch.setattr("os.fsync", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        model.save("out/m", force=True)
    assert [(path.name, path.read_text()) for path in Path("out").iterdir()] == [("m", "old")]


def test_a_model_insists_on_the_weights_it_was_fitted_with(example):
    from toy_backbone import ToyNet

    for name, seed in (("mine", 1), ("other", 2)):
        save_file(ToyNet([], seed).state_dict(), name)
    run = eventrec.run(example, make_recipe(backbone="toy"), weights="mine", out="out")
    assert eventrec.load("out").predict(example / "val") == run.evaluation.predictions
    Path("mine").rename("moved")
    with pytest.raises(EventrecError, match="--weights toy=PATH"):
        eventrec.load("out")
    with pytest.raises(EventrecError, match="not the file"):
        eventrec.load("out", weights={"toy": "other"})
    assert (
        eventrec.load("out", weights="moved").predict(example / "val") == run.evaluation.predictions
    )
