"""A screen spares the slower network most photos, and changes no other photo's scores."""

from pathlib import Path

import pytest
import toy_colours

import eventrec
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
