"""Class names as a prior, names alone, "none of these" and explanations, through the commands."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import toy_colours

import eventrec
from helpers import paint, painted_set
from results import metrics, scores

COLOURS = ("--backbone", "toy-colours")


def test_names_alone(cli, labels_of):
    for colour in ("blue", "red", "yellow"):
        paint("new", colour, 2)
    asked = ("new", *COLOURS, "--labels", "Red,blue")
    assert labels_of(*asked) == ["blue", "blue", "Red", "Red", None, None]
    assert None not in labels_of(*asked, "--no-reject")
    assert cli("predict", *asked).out.count("(none)") == 2
    assert labels_of("new", *COLOURS, "--labels", "red") == [None, None, "red", "red", None, None]
    Path("l.txt").write_text("# Mine\n\u5a5a\u793c: a red room\n\nsea: all blue\n", "utf-8")
    assert labels_of("new", *COLOURS, "--labels-file", "l.txt")[1:3] == ["sea", "\u5a5a\u793c"]


def test_with_no_names_the_built_in_vocabulary_is_used(cli):
    paint("new", "red", 1)
    row = json.loads(cli("predict", "new", *COLOURS, "--format", "jsonl").out)
    assert {"wedding", "Halloween", "zoo"} < set(row["scores"])
    assert not {"4 de Julio", "christening", "bar mitzvah", "Easter"} & set(row["scores"])


def test_other_vocabularies_are_used_when_asked_for(cli):
    paint("new", "red", 1)
    asked = ("--vocabulary", "festivals", "--vocabulary", "Rites", "--labels", "red,diwali")
    row = json.loads(cli("predict", "new", *COLOURS, *asked, "--format", "jsonl").out)
    assert {"4 de Julio", "christening", "diwali"} < set(row["scores"])
    assert not {"wedding", "Diwali"} & set(row["scores"])
    assert row["label"] == "red"
    cli("tag", "new", *COLOURS, "--vocabulary", "events", "--dry-run")
    assert "did you mean 'rites'" in cli("predict", "new", "--vocabulary", "rite", code=2).err


def test_numbers_that_tell_names_apart_are_read():
    toy_colours.read.clear()
    eventrec.zero_shot("100 metres,400 metres", eventrec.make_recipe(backbone="toy-colours"))
    assert {"a photo of 100 metres.", "a photo of 400 metres."} <= set(toy_colours.read)


def test_evaluate_reads_folder_names_and_counts_before_rejection(cli):
    data = painted_set({"0--Red_Parade": "red", "1--BlueFair": "blue", "2--Lime": "lime"}, train=0)
    paint("set/val/2--Lime", "teal", 3)
    cli("evaluate", data, "--zero-shot", *COLOURS, "--out", "out")
    assert "a photo of red parade." in toy_colours.read
    assert (metrics()["map"], metrics()["photos"], metrics()["none"]) == (1, 21, 3)
    assert metrics()["accuracy"] >= 18 / 21


def test_one_photo_a_class_keeps_what_the_names_know():
    names = ["red", "maroon", "blue", "navy", "lime", "green"]
    data = painted_set(dict(zip(names, names, strict=True)), train=1, val=20, spread=45)

    def accuracy(classifier):
        recipe = eventrec.make_recipe(backbone="toy-colours", classifier=classifier)
        return eventrec.run(data, recipe).evaluation.accuracy

    assert accuracy("text-prior") > accuracy("logistic") + 0.05


@pytest.mark.parametrize("train", [1, 12])
@pytest.mark.parametrize(
    "names", [["c01", "c02", "c03", "c04"], ["blue", "lime", "yellow", "red"]], ids=str
)
def test_meaningless_or_wrong_names_cost_nothing(names, train, cli):
    data = painted_set(dict(zip(names, ["red", "blue", "lime", "yellow"], strict=True)), train)
    assert "> text-prior" in cli("run", data, *COLOURS, "--out", "out").err
    assert metrics()["accuracy"] == 1
    assert metrics()["none"] <= 4


def test_classes_without_photos_work_beside_the_others(cli, labels_of):
    data = painted_set({"red": "red", "blue": "blue"})
    Path("set/train/lime").mkdir()
    Path("l.csv").write_text("label;description\nsun;something yellow\n")
    done = cli("run", data, *COLOURS, "--labels-file", "l.csv", "--out", "out")
    assert "with no photos: lime, sun" in done.err
    for colour in ("blue", "lime", "red", "yellow"):
        paint("new", colour, 1, spread=0)
    assert labels_of("new", "--model", "out") == ["blue", "lime", "red", "sun"]


def test_predicting_reads_no_text(monkeypatch):
    run = eventrec.run(
        painted_set({"red": "red", "blue": "blue"}),
        eventrec.make_recipe(backbone="toy-colours"),
        out="out",
    )
    shutil.rmtree(".cache")
    monkeypatch.setattr(toy_colours.Colours, "text_encoder", lambda *_: pytest.fail("loaded"))
    again = eventrec.load("out").predict("set/val")
    np.testing.assert_allclose(scores(again), scores(run.evaluation.predictions), atol=1e-6)
    assert [p.label for p in again] == [p.label for p in run.evaluation.predictions]


def test_a_text_is_read_once():
    eventrec.zero_shot("red,blue", eventrec.make_recipe(backbone="toy-colours"))
    toy_colours.read.clear()
    eventrec.zero_shot("red,lime", eventrec.make_recipe(backbone="toy-colours"))
    assert toy_colours.read
    assert all("lime" in text for text in toy_colours.read)


@pytest.mark.parametrize("classifier", ["text-prior", "svm", "logistic"])
def test_a_photo_of_no_class_gets_none(classifier, cli, labels_of):
    data = painted_set({"red": "red", "blue": "blue", "lime": "lime"}, train=30, val=20)
    cli("run", data, *COLOURS, "--classifier", classifier, "--out", "out")
    assert metrics()["none"] <= 6
    assert metrics()["calibration_error"] < 0.05
    paint("new", "white", 5)
    assert labels_of("new", "--model", "out") == [None] * 5


@pytest.mark.parametrize("classifier", ["text-prior", "svm", "knn"])
@pytest.mark.parametrize(
    ("folder", "flags"), [("Non-Class", ()), ("other", ("--background", "Other"))]
)
def test_a_background_folder_is_learned_as_none(folder, flags, classifier, cli, labels_of):
    data = painted_set({"red": "red", "blue": "blue", folder: "maroon"})
    cli("run", data, *COLOURS, "--classifier", classifier, *flags, "--out", "out")
    assert (metrics()["accuracy"], metrics()["per_class"][folder]) == (1, 1)
    assert labels_of(f"set/val/{folder}", "--model", "out") == [None] * 6
    assert labels_of(f"set/val/{folder}", "--model", "out", "--no-reject") == [folder] * 6


@pytest.mark.parametrize("fuse", ["features", "scores"])
def test_streams_with_and_without_text_fuse(fuse, cli):
    data = painted_set({"red": "red", "blue": "blue", "lime": "lime"})
    flags = (*COLOURS, "--backbone", "toy", "--set", f"fuse={fuse}", "--out", "out")
    classifier = "text-prior" if fuse == "features" else "svm"
    assert f"> {classifier}" in cli("run", data, *flags).err
    assert metrics()["accuracy"] == 1


def test_compare_takes_recipes_and_agrees_with_run(cli):
    data = painted_set({"red": "red", "maroon": "maroon", "blue": "blue"}, spread=60)
    Path("a.toml").write_text('[[streams]]\nbackbone = "toy-colours"')
    Path("b.toml").write_text('views = "paper"\n[[streams]]\nbackbone = "toy-small"')
    done = cli("compare", data, "--recipe", "a.toml", "--recipe", "b.toml", "--format", "csv")
    for row in csv.DictReader(done.out.splitlines()):
        wanted = eventrec.run(data, row["recipe"]).evaluation.map
        assert float(row["map"]) == pytest.approx(wanted, abs=1e-5)
    assert done.out.count("\n") == 3


def test_explain_names_objects_and_scenes(cli):
    cli("run", painted_set({"red": "red", "blue": "blue"}), *COLOURS, "--out", "out")
    asked = ("predict", "set/val/red/red0.png", "--model", "out", "--explain", "--format")
    row = json.loads(cli(*asked, "jsonl").out)
    assert all("red" in name.replace("-", " ").split() for name in row["objects"])
    assert len(row["objects"]) == len(row["scenes"]) == 3
    assert f"objects: {', '.join(row['objects'])}" in cli(*asked, "table").out
    (cells,) = csv.DictReader(cli(*asked, "csv").out.splitlines())
    assert cells["scenes"] == "; ".join(row["scenes"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("predict set --labels , --backbone toy-colours", "0 names"),
        ("predict set --labels names.txt", "--labels-file names.txt"),
        ("predict set --labels a,b --model MODEL", "drop --model or --labels"),
        ("predict set --labels a,b --backbone toy", "reads text"),
        ("predict set --model MODEL --explain", "--explain needs"),
        ("predict set --labels a --backbone toy-colours --precision int8", "is calibrated"),
        ("evaluate set", "--zero-shot"),
        ("run set --backbone toy --labels a", "reads no names"),
        ("run set --backbone toy --classifier text-prior", "reads text"),
        ("run set --backbone toy-colours --background blu", "did you mean 'blue'"),
    ],
)
def test_a_mistake_gets_one_sentence(arguments, message, cli, model_file):
    painted_set({"red": "red", "blue": "blue"}, 2, 1)
    done = cli(*arguments.replace("MODEL", str(model_file)).split(), code=2)
    assert message in done.err
    assert (done.out, done.err.count("\n")) == ("", 1)
