"""SigLIP and open_clip models against their own libraries: small ones, with seeded weights."""

import logging
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import open_clip
import pytest
import torch
from safetensors.torch import load_file, save_file
from small_towers import TEXTS, save_open_clip, save_siglip
from torch.nn import functional as F

import eventrec
from eventrec import EventrecError, make_recipe, registry, testing


@pytest.fixture(scope="module", params=["siglip", "naflex", "open-clip"])
def tower(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("towers") / "my model"
    if request.param == "open-clip":
        return f"open-clip:{folder}", *save_open_clip(folder)
    return f"siglip:{folder}", *save_siglip(folder, request.param == "naflex")


@torch.no_grad()
def test_photos_and_texts_embed_as_in_the_library(tower, example):
    name, of_photo, of_texts = tower
    size = (
        (48, 48)
        if registry().create("backbone", name).config.get("model_type") == "siglip2"
        else (60, 48)
    )
    photo = eventrec.decode(example / "val/parade/00.jpg").resize(size)
    photo.save("photo.png")
    eventrec.extract("photo.png", "f.npz", make_recipe(backbone=name), precision="float32")
    np.testing.assert_allclose(
        np.load("f.npz")["features"], F.normalize(of_photo(photo)), atol=3e-3
    )
    backbone = registry().create("backbone", name)
    torch.testing.assert_close(backbone.text_encoder(backbone.weights())(TEXTS), of_texts())
    testing.check("backbone", name)


@pytest.mark.parametrize(
    "flags",
    [
        {},
        {"tap": ["block1", "global"], "encoder": "fisher", "settings": {"fisher.gaussians": 4}},
        {"tap": "hypercolumn", "encoder": "gem", "views": "paper"},
        {"finetune": True, "settings": {"finetune.steps": 2, "finetune.batch": 4}},
    ],
    ids=str,
)
def test_any_tap_and_encoder_and_a_folder_named_from_elsewhere(tower, flags, example, monkeypatch):
    family, _, folder = tower[0].partition(":")
    with monkeypatch.context() as there:
        there.chdir(Path(folder).parent)
        recipe = make_recipe(backbone=f"{family}:my model", **flags)
    run = eventrec.run(example, recipe, shots=3, out="out")
    assert run.evaluation.map > 0.72  # these get 0.82 to 0.96, and random scores about 0.3
    first = run.evaluation.predictions[0]
    assert eventrec.load("out").predict(first.path)[0].scores == pytest.approx(
        first.scores, abs=0.02
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("siglip:nowhere", "neither a folder nor a name on the hub"),
        ("siglip:.", "has no config.json"),
        ("open-clip:ViT-B-32.opneai", "did you mean 'ViT-B-32.openai'"),
    ],
)
def test_a_wrong_name_is_explained(name, message):
    with pytest.raises(EventrecError, match=message):
        make_recipe(backbone=name)


def test_clip_b32_is_open_clips_architecture():
    ours = registry().create("backbone", "clip-b32").config
    with torch.device("meta"):
        built = [
            open_clip.CLIP(**c) for c in (ours, open_clip.get_model_config("ViT-B-32-quickgelu"))
        ]
    assert repr(built[0]) == repr(built[1])


def test_every_layer_converts(tower, cli, example, monkeypatch):
    monkeypatch.delenv("EVENTREC_ENGINE")
    flags = ("--backbone", tower[0], "--tap", "block1", "--tap", "tokens", "--tap", "pooled")
    done = cli("extract", example / "val/parade", *flags, "--device", "cpu", "--output", "f.npz")
    assert "Converting" in done.err
    assert "runs in torch" not in done.err


def test_threads_that_load_towers_at_once_leave_the_libraries_logging_as_it_was(tower):
    backbone = registry().create("backbone", tower[0])
    loggers = [logging.getLogger(name) for name in ("open_clip", "transformers")]
    levels = [logger.getEffectiveLevel() for logger in loggers]
    with ThreadPoolExecutor(4) as pool:
        for encode in pool.map(backbone.text_encoder, [backbone.weights()] * 12):
            torch.testing.assert_close(encode(TEXTS), tower[2]())
    assert [logger.getEffectiveLevel() for logger in loggers] == levels


READS_THE_SCALE = """
import sys
from pathlib import Path
from eventrec import registry

print(registry().create("backbone", sys.argv[1]).logit_scale(Path("trained.safetensors")))
assert not {"transformers", "open_clip"} & set(sys.modules)
"""


def test_the_logit_scale_is_read_without_the_networks_library(tower):
    state = load_file(registry().create("backbone", tower[0]).weights())
    state["logit_scale"] = torch.full_like(state["logit_scale"], math.log(42))
    save_file(state, "trained.safetensors")
    printed = subprocess.check_output([sys.executable, "-c", READS_THE_SCALE, tower[0]])
    assert float(printed) == pytest.approx(42)


@pytest.mark.parametrize("name", ["siglip2", "siglip2-large", "clip-b32"])
def test_a_missing_logit_scale_is_clips_and_a_damaged_one_is_refused(name):
    backbone, path = registry().create("backbone", name), Path("weights.safetensors")
    save_file({"other": torch.ones(1)}, path)
    assert backbone.logit_scale(path) == backbone.logit_scale(None) == 100
    for damaged in (torch.tensor(math.nan), torch.tensor(1e4), torch.ones(2)):
        save_file({"logit_scale": damaged}, path)
        with pytest.raises(EventrecError, match="logit_scale"):
            backbone.logit_scale(path)


@torch.no_grad()
def test_clip_b32_reads_text_as_open_clip_does():
    torch.manual_seed(0)
    config = open_clip.get_model_config("ViT-B-32-quickgelu")
    config["vision_cfg"] |= {"layers": 1, "width": 64}
    model = open_clip.CLIP(**config).eval()
    save_file(model.state_dict(), weights := Path("clip.safetensors"))
    found = registry().create("backbone", "clip-b32").text_encoder(weights)(TEXTS)
    wanted = model.encode_text(open_clip.tokenize(TEXTS))
    torch.testing.assert_close(found, wanted, atol=1e-4, rtol=1e-4)


def test_clip_says_which_names_it_can_read():
    english = [
        "wedding",
        "balloonist",
        "ice skating",
        "a crowd waves flags",
        "100 metres",
        "parachuting",
    ]
    foreign = [
        "Beerdigung",
        "Turnen im Verein",
        "défilé",
        "婚礼",
        "свадьба",
        "bruiloft",
        "Fasching",
    ]
    known = registry().create("backbone", "clip-b32").knows_words(english + foreign)
    assert known == [True] * len(english) + [False] * len(foreign)
