"""A screen spares the slower network most photos, and changes no other photo's scores."""

from pathlib import Path

import numpy as np
import pytest
import torch
import toy_colours
from PIL import ImageColor
from safetensors.torch import save_file
from sklearn.linear_model import Ridge

import eventrec
from eventrec.fitting import translation
from eventrec.inference.prepared import read_prepared
from eventrec.plugin import HasPreparedFile
from eventrec_vlm import published
from helpers import paint, painted_set, tagged

SLOW = '[[streams]]\nbackbone = "toy-colours"\n'
LABELS = ["red", "blue"]


@pytest.fixture(autouse=True)
def recipes():
    Path("quick.toml").write_text(SLOW.replace("toy-colours", "toy-glance"))
    Path("slow.toml").write_text(SLOW)
    Path("screened.toml").write_text('screen = { recipe = "quick.toml", min_score = 0.2 }\n' + SLOW)
    for colour in ("red", "blue", "white", "black", "yellow"):
        paint("p", colour, 4)


@pytest.fixture
def seen(monkeypatch):
    """How many photos the slower network is run on."""
    counts, forward = [], toy_colours.Eye.forward

    def counting(self, x):
        counts.extend([len(x)] if x.shape[2] == toy_colours.Colours.preprocessing.size else [])
        return forward(self, x)

    monkeypatch.setattr(toy_colours.Eye, "forward", counting)
    return counts


def test_only_likely_photos_reach_the_slower_network(seen):
    model = eventrec.zero_shot(LABELS, "screened.toml", precision="float32")
    Path("p/broken.png").write_bytes(b"")
    rows = model.predict("p")
    assert sum(seen) == 8
    plain = eventrec.zero_shot(LABELS, "slow.toml", precision="float32").predict("p")
    assert [(row.label, row.error) for row in rows] == [(row.label, row.error) for row in plain]
    for row, other in zip(rows, plain, strict=True):
        assert not row.label or row.scores == pytest.approx(other.scores)
        assert model.predict(row.path)[0].scores == pytest.approx(row.scores, abs=1e-5)


def test_nothing_is_screened_when_every_photo_shows_an_event(seen):
    model = eventrec.zero_shot(LABELS, "screened.toml", precision="float32", cache=False)
    model.predict("p", reject=False), model.predict("p", min_score=0)
    assert sum(seen) == 40


def test_a_name_that_the_screen_cant_read_keeps_its_photos(cli):
    done = cli("predict", "p", "--labels", "red,blau", "--recipe", "screened.toml")
    assert "doesn't understand blau" in done.err
    assert done.out.count("blau  ") == 4


@pytest.fixture
def translated(monkeypatch, tmp_path):
    """Both toys have weights, and the quick one has a map from the other's embeddings."""
    for number, toy in enumerate((toy_colours.Colours, toy_colours.Glance)):
        save_file({"unused": torch.tensor(number)}, file := tmp_path / f"{number}.safetensors")
        monkeypatch.setattr(toy, "weights", lambda _, file=file: file)
    monkeypatch.setattr(toy_colours.Glance, "prepared_file", lambda *_: tmp_path / "map", False)
    HasPreparedFile._abc_caches_clear()  # isinstance remembers whether a class had the method
    texts = [f"{colour} {number}" for colour in ImageColor.colormap for number in range(3)]
    translation.prepare_translation("toy-colours", "toy-glance", texts)
    yield
    HasPreparedFile._abc_caches_clear()


def test_a_translated_name_is_screened_and_keeps_its_photos(translated, cli):
    done = cli("predict", "p", "--labels", "red,blau", "--recipe", "screened.toml", "--no-cache")
    assert "doesn't understand" not in done.err and "passed 8 photos" in done.err
    assert done.out.count("blau  ") == done.out.count("red  ") == 4
    data = painted_set({"red": "red", "blau": "blue"})
    cli("run", data, "--recipe", "screened.toml", "--out", "run")
    Path("map").unlink()
    assert "passed 8 photos" in cli("tag", "p", "--model", "run").err
    assert tagged() == {
        f"{colour}{n}.png": [name]
        for colour, name in (("red", "red"), ("blue", "blau"))
        for n in range(4)
    }


def test_a_name_in_another_script_is_not_translated(translated, cli):
    done = cli("predict", "p", "--labels", "red,blau,青 blau", "--recipe", "screened.toml")
    assert "doesn't understand 青 blau;" in done.err and "passed" not in done.err


def test_a_translation_is_a_stretched_ridge_regression():
    sources, targets = torch.randn(50, 9, generator=torch.manual_seed(0)).split([5, 4], 1)
    matrix = translation.fit_translation(sources, targets).float()
    ridge = Ridge(translation.PENALTY).fit(sources, targets).predict(sources)
    wanted = ridge.mean(0) + translation.STRETCH * (ridge - ridge.mean(0))
    np.testing.assert_allclose(sources @ matrix[:-1] + matrix[-1], wanted, atol=2e-3)


def test_clip_ships_a_translation_from_the_default_network():
    clip = eventrec.registry().create("backbone", "clip-b32")
    shipped = read_prepared(clip, published.CLIP_B32.sha256).translations
    assert shipped[published.SIGLIP2.sha256].shape == (768 + 1, 512)


def test_a_saved_model_has_its_screen(cli, seen):
    data = painted_set({"red": "red", "blue": "blue"})
    cli("run", data, "--recipe", "screened.toml", "--out", "run", "--precision", "float32")
    Path("quick.toml").unlink(), seen.clear()
    cli("tag", "p", "--model", "run")
    assert 0 < (after_tagging := sum(seen)) <= 8  # some are the same as training photos
    assert tagged() == {f"{c}{n}.png": [c] for c in LABELS for n in range(4)}
    cli("occasions", "--model", "run")
    assert sum(seen) == after_tagging


def test_a_screen_must_read_text(cli):
    Path("quick.toml").write_text(SLOW.replace("toy-colours", "toy"))
    done = cli("predict", "p", "--labels", "red", "--recipe", "screened.toml", code=2)
    assert "can't be a screen" in done.err


def test_two_screens_in_a_row(cli):
    Path("twice.toml").write_text('screen = { recipe = "screened.toml", min_score = 0.1 }\n' + SLOW)
    eventrec.zero_shot(LABELS, "twice.toml", precision="float32").save("twice")
    model = eventrec.load("twice")
    networks = [stage.pipeline.backbones[0].name for stage in model.stages()]
    assert networks == ["toy-glance", "toy-colours", "toy-colours"]
    once = eventrec.zero_shot(LABELS, "screened.toml", precision="float32").predict("p")
    for row, other in zip(model.predict("p"), once, strict=True):
        assert (row.path, row.scores) == (other.path, pytest.approx(other.scores, abs=1e-5))
    assert "passed 8 photos" in cli("tag", "p", "--model", "twice").err
    assert tagged() == {f"{c}{n}.png": [c] for c in LABELS for n in range(4)}


def test_a_recipe_cant_be_its_own_screen(cli):
    Path("loop.toml").write_text('screen = { recipe = "loop.toml", min_score = 0.1 }\n' + SLOW)
    assert "in a row" in cli("predict", "p", "--labels", "red", "--recipe", "loop.toml", code=2).err
