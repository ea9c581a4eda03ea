"""Fine-tuning a network that reads text, on small towers with seeded weights."""

import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from small_towers import save_open_clip, save_siglip
from torch.nn import functional as F

import eventrec
from eventrec import EventrecError, make_recipe
from eventrec.fitting.finetuning import loop
from eventrec.fitting.finetuning.learner import UnderClassifier
from eventrec.fitting.finetuning.samples import Descriptors
from eventrec.fitting.finetuning.schedule import make_text_schedule
from eventrec.inference.hardware import Hardware
from eventrec.recipes.recipe import FineTune
from eventrec.tensors import inside
from eventrec_classifiers.text_prior import TextPrior
from helpers import interrupted_after

EXACT = {"precision": "float32", "device": "cpu"}


@pytest.fixture(scope="module")
def towers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("towers")
    save_siglip(folder / "siglip", naflex=False)
    save_open_clip(folder / "clip")
    return {"siglip": f"siglip:{folder}/siglip", "clip": f"open-clip:{folder}/clip"}


@pytest.fixture
def siglip(towers):
    return towers["siglip"]


def tuning(backbone, **settings):
    settings = {"steps": 4, "batch": 8, "rate": 1e-3} | settings
    settings = {f"finetune.{key}": value for key, value in settings.items()}
    return make_recipe(backbone=backbone, finetune=True, settings=settings)


def changes(example, recipe, cache=False):
    model = eventrec.fit(example, recipe, cache=cache, **EXACT)
    return inside("body", model.pipeline.tuned_networks[0].state)


def scores(model, photos):
    return torch.tensor([[*row.scores.values()] for row in model.predict(photos)])


@pytest.mark.parametrize(
    ("flags", "classifier", "kept"),
    [
        ({}, "text-prior", [True]),
        ({"tap": ["block9", "global"]}, "text-prior", [True, True]),
        ({"backbone": ["siglip2", "vgg16-imagenet"]}, "text-prior", [True, None]),
        ({"tap": "block9"}, "svm", [None]),
        ({"classifier": "svm"}, "svm", [None]),
        ({"settings": {"finetune.schedule": "paper"}}, "svm", [None]),
        ({"tap": "events", "classifier": "softmax"}, "softmax", [None]),
    ],
    ids=str,
)
def test_a_network_keeps_its_text_where_the_classifier_reads_it(flags, classifier, kept):
    recipe = make_recipe(finetune=True, **flags)
    assert (recipe.classifier.name, [s.keep_text for s in recipe.streams]) == (classifier, kept)
    assert make_recipe(recipe) == recipe


def test_a_later_flag_decides_again():
    recipe = make_recipe(finetune=True)
    assert make_recipe(recipe, finetune=False) == make_recipe()
    assert make_recipe(recipe, classifier="svm") == make_recipe(finetune=True, classifier="svm")


def test_training_is_torchs_adamw_on_the_last_block_and_the_pooling_head(siglip):
    backbone = eventrec.registry().create("backbone", siglip)
    schedule = make_text_schedule(FineTune(steps=5, batch=4, rate=1e-3), 6, backbone.layers)
    tokens, classes = torch.randn(6, 16, 32), torch.randn(32, 3)
    samples = Descriptors(tokens.__getitem__, [0, 1, 2] * 2, schedule.dropout, seed=0)
    hardware = Hardware(torch.device("cpu"), "float32")
    learner = UnderClassifier(
        backbone, backbone.weights(), schedule, hardware, samples(0), lambda x: x @ classes
    )
    loop.train(learner, samples, schedule, FineTune(micro_batch=3), None, "")

    tower = backbone.network(["pooled"], backbone.weights()).tower.requires_grad_(True)
    parts = torch.nn.Sequential(tower.encoder.layers[-1], tower.post_layernorm, tower.head)
    adamw = torch.optim.AdamW(parts.parameters(), 1e-3, weight_decay=5e-4)
    cosine = torch.optim.lr_scheduler.CosineAnnealingLR(adamw, 5)
    for step in range(5):
        inputs, labels, _ = zip(*map(samples, range(4 * step, 4 * step + 4)), strict=True)
        logits = F.normalize(parts(torch.stack(inputs))) @ classes
        adamw.zero_grad()
        F.cross_entropy(logits, torch.tensor(labels), label_smoothing=0.1).backward()
        adamw.step(), cosine.step()
    torch.testing.assert_close(learner.body(tokens), parts(tokens), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(
    ("tower", "freeze", "trained", "frozen"),
    [
        ("siglip", [], "layers.1.", "layers.0."),
        ("siglip", "tokens", "head.", "post_layernorm"),
        ("clip", [], "resblocks.1.", "resblocks.0."),
    ],
)
def test_only_what_changed_is_stored(tower, freeze, trained, frozen, towers, example):
    names = " ".join(changes(example, tuning(towers[tower], freeze=freeze)))
    assert trained in names and frozen not in names


def test_mix_moves_the_weights_back_towards_the_published_ones(siglip, example):
    backbone = eventrec.registry().create("backbone", siglip)
    start = backbone.network(["pooled"], backbone.weights()).state_dict()
    whole, quarter = (changes(example, tuning(siglip, mix=mix)) for mix in (1, 0.25))
    assert not whole["tower.head.probe"].equal(start["tower.head.probe"])
    torch.testing.assert_close(quarter, {k: start[k].lerp(whole[k], 0.25) for k in whole})


@pytest.mark.parametrize("tower", ["siglip", "clip"])
def test_the_model_uses_the_changes_and_still_reads_names(tower, towers, example, cli):
    photos, labels = sorted(example.glob("val/*/00.jpg")), {"picnic": "people eating on grass"}
    frozen = eventrec.fit(example, make_recipe(backbone=towers[tower]), labels=labels, **EXACT)
    model = eventrec.fit(example, tuning(towers[tower]), labels=labels, **EXACT)
    assert "picnic" in model.classes
    assert not torch.allclose(scores(model, photos), scores(frozen, photos), atol=1e-4)
    model.save("model.eventrec")
    cli("cache", "clear", "--finetuned")
    opened = eventrec.load("model.eventrec", **EXACT)
    torch.testing.assert_close(scores(opened, photos), scores(model, photos))
    cli("predict", photos[0], "--model", "model.eventrec", "--explain")


def test_the_changes_are_never_put_on_other_weights(siglip, example):
    folder = shutil.copytree(siglip.partition(":")[2], Path("copy").absolute())
    eventrec.fit(example, tuning(f"siglip:{folder}"), **EXACT).save("model.eventrec")
    weights = load_file(folder / "model.safetensors")
    save_file({name: 2 * tensor for name, tensor in weights.items()}, "other.safetensors")
    Path("other.safetensors").replace(folder / "model.safetensors")
    with pytest.raises(EventrecError, match="not the file that the model was fitted with"):
        eventrec.load("model.eventrec")


def test_the_network_is_reused_until_a_class_is_renamed(siglip, data, cli):
    run = ("run", data, "--backbone", siglip, "--finetune", "--set", "finetune.steps=2")
    assert "Fine-tuned" in cli(*run).err
    assert "in the same way before" in cli(*run).err
    for split in ("train", "val"):
        (data / split / "parade").rename(data / split / "procession")
    assert "Fine-tuned" in cli(*run).err


def test_an_interrupted_run_resumes_to_the_same_weights(siglip, example, caplog):
    recipe = tuning(siglip, checkpoint_seconds=0)
    with interrupted_after(2):
        changes(example, recipe, cache=True)
    with caplog.at_level("INFO", "eventrec"):
        resumed = changes(example, recipe, cache=True)
    assert "Resuming after step 2" in caplog.text
    torch.testing.assert_close(resumed, changes(example, recipe), atol=0, rtol=0)


def test_a_comparison_scores_it_as_a_run_does(siglip, example):
    recipes = [make_recipe(backbone=siglip), tuning(siglip)]
    cells = [cell for recipe in recipes for cell in eventrec.grid(recipe)]
    results = eventrec.compare(example, cells, **EXACT).results
    wanted = [eventrec.run(example, recipe, **EXACT).evaluation.map for recipe in recipes]
    assert [result.map.value for result in results] == pytest.approx(wanted)


def test_the_classifiers_settings_are_chosen_on_photos_that_the_network_has_not_seen(
    siglip, example, monkeypatch
):
    fit, searched = TextPrior.fit, []

    def record(classifier, rows, *others):
        if classifier.C is None:
            searched.append(len(rows))
        return fit(classifier, rows, *others)

    monkeypatch.setattr(TextPrior, "fit", record)
    eventrec.fit(example, tuning(siglip, hold_out=0.25), **EXACT)
    assert searched == [45, 15]  # the classifier that it is trained under, and then the model's


def test_a_network_with_nothing_to_train_is_refused(example):
    with pytest.raises(EventrecError, match="nothing to train"):
        eventrec.fit(example, tuning("toy-colours"))
