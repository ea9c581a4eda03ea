"""What someone in a notebook gives to eventrec, and what they get back."""

import html
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import eventrec
from helpers import AWKWARD, painted_set

TOY = {"backbone": "toy"}


@pytest.fixture
def model(example):
    return eventrec.fit(example, eventrec.make_recipe(**TOY), precision="float32")


def scores(predictions):
    return np.array([[*row.scores.values()] for row in predictions])


@pytest.fixture
def photo(example):
    Image.open(example / "val/parade/00.jpg").resize((90, 70)).save("a.png")
    return Path("a.png")


FORMS = {
    "image": Image.open,
    "with alpha": lambda path: Image.open(path).convert("RGBA"),
    "array": lambda path: np.asarray(Image.open(path)),
    "floats": lambda path: np.asarray(Image.open(path)) / 255,
    "wide integers": lambda path: np.asarray(Image.open(path)).astype(int),
    "16 bits": lambda path: np.asarray(Image.open(path)).astype(np.uint16) * 257,
    "tensor": lambda path: torch.tensor(np.asarray(Image.open(path))),
    "bytes": Path.read_bytes,
    "file": lambda path: io.BytesIO(path.read_bytes()),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_photo_in_memory_scores_as_its_file_does(form, model, photo):
    wanted, held = scores(model.predict(photo)), FORMS[form](photo)
    np.testing.assert_allclose(scores(model.predict(held)), wanted, atol=1e-5)
    both = model.predict([held, photo, held])
    np.testing.assert_allclose(scores(both), wanted.repeat(3, 0), atol=1e-5)
    assert [str(row.path) for row in both] == ["<photo 0>", "a.png", "<photo 2>"]


def test_different_images_never_share_a_place_in_the_cache(model, example):
    paths = sorted(example.glob("val/*/00.jpg"))
    batch = np.stack([np.asarray(Image.open(path).resize((64, 48))) for path in paths])
    first, again = scores(model.predict(batch)), scores(model.predict(iter(batch[::-1])))
    assert len(np.unique(first, axis=0)) == len(paths)
    np.testing.assert_allclose(again[::-1], first, atol=1e-5)


def test_an_image_is_turned_upright_and_left_as_it_is(model, photo):
    exif = Image.Exif()
    exif[274] = 6
    Image.open(photo).transpose(Image.Transpose.ROTATE_90).save("turned.png", exif=exif)
    image = Image.open("turned.png")
    np.testing.assert_allclose(
        scores(model.predict(image)), scores(model.predict(photo)), atol=1e-5
    )
    assert image.size == (70, 90)


def test_an_open_file_keeps_its_name_and_broken_bytes_get_an_error(model, example):
    with (path := example / "train/parade/00.jpg").open("rb") as file:
        good, bad = model.predict([file, b"no photo"])
    assert (good.path, good.in_training) == (path, True)
    assert bad.error == "not a photo in a supported format"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.zeros((3, 40, 50)), "height, width, 3"),
        (np.full((40, 50, 3), -1.0), "normalised"),
        (7, "not int"),
        (io.StringIO("text"), "'rb'"),
    ],
)
def test_what_is_no_photo_is_named(given, message, model):
    with pytest.raises(eventrec.UsageError, match=message):
        model.predict(given)


def test_every_form_of_labelled_photos_gives_the_folders_model(model, example):
    paths = sorted(example.glob("train/*/*.jpg"))
    labels = [path.parent.name for path in paths]
    frame = pd.DataFrame({"File path": map(str, paths), "Label": labels})
    val, recipe = example / "val", eventrec.make_recipe(**TOY)
    for data, keywords in (
        (frame, {}),
        (frame.to_dict("records"), {}),
        (frame.to_dict("list"), {}),
        (dict(zip(paths, labels, strict=True)), {}),
        (zip(paths, labels, strict=True), {}),
        (paths, {"labels": labels}),
        (frame["File path"], {"labels": frame["Label"]}),
    ):
        fitted = eventrec.fit(data, recipe, precision="float32", **keywords)
        np.testing.assert_allclose(scores(fitted.predict(val)), scores(model.predict(val)))
    assert [row.path for row in model.predict(frame)] == paths


def test_a_table_may_have_splits_numbers_and_gaps(example):
    paths = sorted(example.glob("*/[cp]*/*.jpg"))
    frame = pd.DataFrame({"path": paths, "split": [path.parts[-3] for path in paths]})
    frame["label"] = [None, *(int(path.parent.name == "parade") for path in paths[1:])]
    run = eventrec.run(frame, eventrec.make_recipe(**TOY))
    assert (run.model.classes, run.evaluation.split) == (["0", "1"], "val")
    assert run.evaluation.left_out.unlabelled == 1
    assert eventrec.evaluate(run.model, frame).map == run.evaluation.map


def test_mistakes_in_labelled_photos(example):
    paths = sorted(example.glob("train/*/00.jpg"))
    for arguments, keywords, message in (
        ((paths,), {"labels": ["a", "b"]}, "5 paths and 2 labels"),
        ((paths, list("abcde")), {}, "labels=labels"),
        ((pd.DataFrame({"path": paths, "y": 1}),), {}, "name one of them 'label'"),
        (([(paths[0], "a"), (paths[0], "b")],), {}, "rows 0 and 1"),
        (({"gone.jpg": "a"},), {}, "None of the photos"),
    ):
        with pytest.raises(eventrec.EventrecError, match=message):
            eventrec.fit(*arguments, **keywords)


def test_results_are_short_and_make_data_frames(example):
    run = eventrec.run(example, eventrec.make_recipe(**TOY), out="out")
    comparison = eventrec.compare(example, eventrec.grid(backbone=["toy"], tap=["conv1", "fc"]))
    predictions = run.model.predict(example)
    for result in (run, run.model, run.evaluation, comparison, predictions, predictions[0]):
        assert len(repr(result)) < 2000
    assert "<polyline" in html.unescape(run._repr_html_())
    assert "<polyline" in html.unescape(comparison._repr_html_())

    scored = pd.DataFrame(run.records())
    assert list(scored.true_label) == [Path(path).parent.name for path in scored.path]
    assert (scored.label == scored.true_label).mean() == pytest.approx(run.evaluation.recall)
    saved = pd.read_json("out/predictions.jsonl", lines=True)
    assert saved[["path", "true_label", "split"]].equals(scored[["path", "true_label", "split"]])
    assert pd.DataFrame(predictions.records())["score:parade"].dtype == float
    assert pd.DataFrame(comparison.records())["map"].max() == comparison.best.map.value


def test_a_users_text_stays_text_in_a_notebook():
    painted_set({"a": "red", "b": "blue"})
    rows = [
        (path, AWKWARD[0] if path.parent.name == "a" else AWKWARD[-1])
        for path in sorted(Path("set").glob("*/*/*"))
    ]
    run = eventrec.run(rows, eventrec.make_recipe(**TOY))
    for view in (run._repr_html_(), run.model.predict("set")._repr_html_()):
        assert not re.search("<b>|<!--", view)
    assert "</script><!--" not in html.unescape(run._repr_html_())


def test_a_repeated_setting_is_a_sweep_with_paired_differences(cli, example):
    flags = ("--backbone", "toy", "--set", "svm.C=0.001", "--set", "svm.C=100")
    rows = ("--classifier", "svm", "--classifier", "knn", "--format", "csv")
    table = pd.read_csv(io.StringIO(cli("compare", example, *flags, *rows).out))
    assert list(table["svm.C"].fillna(0)) == [0.001, 100, 0]
    for value, wanted in zip((0.001, 100), table["map"], strict=False):
        recipe = eventrec.make_recipe(**TOY, settings={"svm.C": value})
        assert eventrec.run(example, recipe).evaluation.map == pytest.approx(wanted, abs=1e-5)
    np.testing.assert_allclose(table.map_difference, table["map"] - table["map"].max(), atol=1e-5)
    assert (table.map_difference_low <= table.map_difference).all()
    assert "more than once" in cli("run", example, *flags, code=2).err


def test_rows_that_score_alike_differ_by_nothing_however_uncertain_each_is(example):
    cells = eventrec.grid(backbone=["toy"], tap=["conv1"], sweep={"min_score": [0.2, 0.4]})
    comparison = eventrec.compare(example, cells, shots=1)
    second = comparison.results[1]
    assert second.map.high - second.map.low > 0.02
    assert comparison.difference(second).signed() == "+0.0 (+0.0 to +0.0)"


def test_fine_tuning_can_be_swept(example):
    cells = eventrec.grid(backbone=["toy"], finetune=True, sweep={"finetune.steps": [1, 20]})
    short, long = eventrec.compare(example, cells).results
    assert not np.allclose(short.scored.scores, long.scored.scores, atol=1e-3)


def test_exported_features_have_labels_and_splits(example):
    def exported(*places):
        eventrec.extract(places, "out.npz", eventrec.make_recipe(**TOY), force=True)
        return pd.DataFrame(
            {name: np.load("out.npz")[name] for name in ("paths", "labels", "splits")}
        )

    whole = exported(example)
    assert list(whole.labels) == [Path(path).parts[-2] for path in whole.paths]
    assert list(whole.splits) == [Path(path).parts[-3] for path in whole.paths]
    assert exported(example / "train", example / "val").equals(whole)
    whole.set_axis(["path", "label", "split"], axis=1).to_csv("labels.csv", index=False)
    assert exported("labels.csv").equals(whole)
    assert set(exported(example / "val/parade").labels) == {""}
