"""Similar photos, near-duplicates, and what the split does about them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageEnhance, ImageOps

import eventrec
from eventrec.photos import sketches
from helpers import clouds, painted, pretend_cpu

EDITS = {
    "small": lambda photo: photo.resize((100, 75)),
    "cropped": lambda photo: photo.crop((25, 5, 310, 215)),
    "mirrored": ImageOps.mirror,
    "grey": ImageOps.grayscale,
    "dark": lambda photo: ImageEnhance.Brightness(photo).enhance(0.6),
}


def rows(done):
    return [json.loads(line) for line in done.out.splitlines()]


def test_a_sentence_or_a_photo_finds_its_like(cli):
    for name in ("red", "firebrick", "blue", "lime", "white"):
        painted(f"p/{name}.png", name)
    Path("p/broken.jpg").write_text("no")
    flags = ("--backbone", "toy-colours", "--format", "jsonl", "--top", 2)
    assert rows(cli("similar", "a blue sky", "p", *flags))[0]["path"] == "p/blue.png"
    found = rows(cli("similar", "p/red.png", "p", *flags))
    assert len(found) == 2 and found[0]["path"] == "p/firebrick.png"
    assert "does not exist" in cli("similar", "gone.jpg", "p", *flags, code=1).err
    assert "reads text" in cli("similar", "a parade", "p", "--backbone", "toy", code=2).err


def test_matches_are_the_cosines_of_the_exported_features(example, model_file, monkeypatch):
    monkeypatch.setattr("eventrec.library.search.BLOCK", 7)
    model = eventrec.load(model_file)
    eventrec.extract(example / "val", "f.npz", model)
    saved = np.load("f.npz")
    cosines = saved["features"] @ saved["features"][3] / 2
    best = np.argsort(-cosines)[1:11]
    found = eventrec.similar(saved["paths"][3], example / "val", model, top=10)
    assert [str(match.path) for match in found] == list(saved["paths"][best])
    assert [match.score for match in found] == pytest.approx(cosines[best], abs=1e-4)


def test_extract_and_similar_keep_a_recipes_precision(example, monkeypatch):
    pretend_cpu(monkeypatch, avx512_bf16=True)
    photos = example / "val/parade"

    def results(settings, precision):
        recipe = eventrec.make_recipe(backbone="toy", settings=settings)
        how = {"device": "cpu", "precision": precision}
        eventrec.extract(photos, "f.npz", recipe, force=True, **how)
        matches = eventrec.similar(photos / "00.jpg", photos, recipe, **how)
        return np.load("f.npz")["features"].tolist(), matches

    exact = results({}, "float32")
    assert results({}, "auto") != exact
    assert results({"precision": "float32"}, "auto") == exact
    assert results({"precision": "int8"}, "auto") == results({}, "auto")  # nothing calibrates it


@pytest.mark.parametrize("exact_up_to", [0, 1000])
def test_edited_copies_are_grouped_and_nothing_else_is(cli, monkeypatch, exact_up_to):
    monkeypatch.setattr(sketches, "EXACT_UP_TO", exact_up_to)
    (
        painted("p/red.png"),
        painted("p/green.png", (0, 130, 0)),
        shutil.copy("p/red.png", "p/red2.png"),
    )
    for seed in range(30):
        clouds(seed).save(f"p/{seed}.jpg")
    for seed, (name, edit) in enumerate(EDITS.items()):
        edit(clouds(seed)).save(f"p/{seed}{name}.jpg", quality=40)
    Path("p/link.jpg").symlink_to("9.jpg")
    groups = [[path.stem for path in group] for group in eventrec.duplicates(["p", "p/8.jpg"])]
    assert groups == [*([str(n), f"{n}{name}"] for n, name in enumerate(EDITS)), ["red", "red2"]]
    assert cli("duplicates", "p", "--format", "csv").out.startswith("group,path\n1,p/0.jpg\n")


def test_the_split_keeps_near_duplicates_together():
    for seed in range(20):
        (folder := Path("p", "ab"[seed % 2])).mkdir(parents=True, exist_ok=True)
        clouds(seed).save(folder / f"{seed}.jpg")
        EDITS["cropped"](clouds(seed)).save(folder / f"{seed}.png")
    result = eventrec.run("p", eventrec.make_recipe(backbone="toy")).evaluation
    held = [prediction.path.stem for prediction in result.predictions]
    assert len(held) == 8 and len(set(held)) == 4


def test_near_duplicates_across_a_given_split_are_reported(cli, data):
    original, copy = data / "train/parade/x.jpg", data / "val/parade/y.jpg"
    clouds(0).save(original), EDITS["small"](clouds(0)).save(copy)
    assert "near-duplicate in training" in cli("run", data, "--backbone", "toy", "--out", "o").err
    pairs = json.loads(Path("o/metrics.json").read_text())["near_duplicates"]
    assert pairs[str(copy)] == str(original) and not any("concert" in path for path in pairs)
    assert "val/parade/y.jpg</td>" in Path("o/report.html").read_text()
