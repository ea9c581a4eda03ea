"""The commands, as a user runs them."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import eventrec
from results import metrics

TOY = ("--backbone", "toy")


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


def test_run_without_data_uses_the_example_and_a_new_folder(cli):
    done = cli("run", *TOY)
    cli("run", *TOY)
    first, _ = Path("runs").iterdir()
    assert "built-in example" in done.err
    assert "on 30 photos (val)" in done.out
    assert {p.name for p in first.iterdir()} == {
        "model.eventrec",
        "metrics.json",
        "predictions.jsonl",
        "report.html",
    }
    assert metrics(first)["map"] > 0.7


def test_metrics_are_scikit_learns_on_the_predictions(cli, data):
    for number in range(3):  # wrong labels, so that no figure is simply 1
        shutil.move(data / f"val/wedding/0{number}.jpg", data / f"val/parade/x{number}.jpg")
    shutil.rmtree(data / "val/concert")  # classes match by name, not by position
    cli("run", data, *TOY, "--out", "out")
    predicted = rows(
        cli("predict", data / "val", "--model", "out/model.eventrec", "--format", "jsonl").out
    )
    truth = np.array([Path(row["path"]).parent.name for row in predicted])
    wanted = {
        name: average_precision_score(truth == name, [row["scores"][name] for row in predicted])
        for name in set(truth)
    }
    assert set(predicted[0]) == {"path", "label", "score", "scores"}
    assert metrics()["per_class"] == pytest.approx(wanted)
    assert 0.6 < metrics()["map"] == pytest.approx(np.mean(list(wanted.values()))) != 1
    assert metrics()["accuracy"] == np.mean(truth == [row["label"] for row in predicted])
    for place, split in ((data, "val"), (data / "val", "all")):
        cli("evaluate", place, "--model", "out", "--out", split)
        assert metrics(split) == metrics() | {"split": split, "near_duplicates": {}}


def test_another_encoder_or_classifier_runs_no_network(cli, example, batches):
    assert "ran on 60" in cli("run", example, *TOY, "--encoder", "fisher").err
    batches.clear()
    for flags in (("--encoder", "vlad"), ("--encoder", "gem", "--classifier", "logistic")):
        assert cli("run", example, *TOY, *flags).err.count("the network ran on none") == 2
    assert not batches


def test_which_split_is_scored(cli, data):
    def scored(*arguments):
        cli("run", *arguments, *TOY, "--out", "out", "--force")
        return metrics()["split"], metrics()["photos"], metrics()["also_in_training"]

    assert scored(data / "train") == ("held-out", 10, 0)
    assert scored(data / "train", "--test", data / "val") == ("test", 30, 0)
    shutil.copytree(data / "val/parade", data / "test")
    assert scored(data) == ("val", 30, 0)
    assert len(rows(Path("out/unlabelled.jsonl").read_text())) == 6
    shutil.rmtree(data / "test")
    shutil.copytree(data / "train/parade", data / "test/parade")
    assert scored(data) == ("test", 12, 12)
    assert not Path("out/unlabelled.jsonl").exists()


def test_refit_scores_first_and_shots_limit_training(cli, example):
    cli("run", example, *TOY, "--shots", "2", "--out", "plain")
    assert (
        "10 photos of 5 classes"
        in cli("run", example, *TOY, "--shots", "2", "--refit", "--out", "out").err
    )
    assert metrics()["per_class"] == metrics("plain")["per_class"]
    assert "fitted on 30 of these" in cli("evaluate", example, "--model", "out").err


def test_shots_are_readable_photos(cli, data):
    for path in data.glob("train/parade/0*.jpg"):
        path.write_bytes(b"broken")
    assert "Training on 10 photos" in cli("run", data, *TOY, "--shots", "2", "--out", "out").err
    assert len(eventrec.load("out").fingerprints) == 10


def test_broken_photos_are_named_counted_and_never_scored(cli, data):
    (data / "train/parade/cut.jpg").write_bytes((data / "val/parade/00.jpg").read_bytes()[:3000])
    (data / "val/parade/empty.png").touch()
    (data / "val/parade/clip.mov").touch()
    done = cli("run", data, *TOY, "--encoder", "vlad", "--out", "out")
    assert done.err.count("cut.jpg") == done.err.count("empty.png") == 1
    assert "2 unreadable files, 1 file of unsupported kinds (1 .mov)" in done.err
    assert (metrics()["photos"], len(metrics()["skipped"])) == (30, 2)
    predict = ("predict", data / "val/parade", "--model", "out", "--format", "jsonl")
    assert set(rows(cli(*predict).out)[-1]) == {"path", "error"}
    assert len(rows(cli(*predict, "--strict", code=1).out)) == 7


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("run empty", 1, "no photos in empty, only 1 file of unsupported kinds"),
        ("run nowhere", 1, "does not exist"),
        ("run one --finetune", 1, "a second class beside 'parade'"),
        ("run data/train/parade", 1, "folder of its name"),
        ("run data --tap conv3", 2, "no tap or layer named 'conv3'"),
        ("run data --encoder fischer", 2, "did you mean 'fisher'"),
        ("run data --test new", 1, "'Parade' have no class in training; did you mean 'parade'"),
        ("run data --out taken", 1, "already exists"),
        ("run data --out empty/notes.txt", 1, "not a writable folder"),
        ("run data --weights gone", 1, "does not exist"),
        ("run data --device tpu", 2, "device"),
        ("run data --device cuda:99", 2, "--device cpu"),
        ("run data --shots 0", 2, "at least 1"),
        ("run data --recipe defualt", 2, "did you mean 'default'"),
        ("run --dataset wider", 2, "did you mean 'wider-face'"),
        ("predict data --model taken", 1, "damaged"),
        ("predict empty --model MODEL", 1, "no photos"),
        ("predict data --model MODEL --output empty/notes.txt", 1, "already exists"),
        ("predict data --model MODEL --force --output data/val/parade/00.jpg", 2, "--output"),
        ("evaluate new --model MODEL", 1, "no class in training"),
        ("list-plugins encodr", 2, "did you mean 'encoder'"),
        ("cache limit lots", 2, "not a size"),
    ],
)
def test_wrong_input_gets_one_sentence_before_any_work(
    arguments, code, message, cli, data, model_file, batches
):
    shutil.copytree(data / "train/parade", "one/parade")
    shutil.copytree(data / "val/parade", "new/Parade")
    for name in ("empty/notes.txt", "taken/model.eventrec"):
        Path(name).parent.mkdir()
        Path(name).write_text("precious")

    def files():
        return {
            p: p.read_bytes() for p in Path().rglob("*") if p.is_file() and p.parts[0] != ".cache"
        }

    before, words = files(), arguments.replace("MODEL", str(model_file)).split()
    batches.clear()
    done = cli(*words, *(TOY if words[0] == "run" else ()), code=code)
    assert message in done.err
    assert (done.out, done.err.count("\n"), batches) == ("", 1, [])
    assert files() == before
    assert not Path("runs").exists()


def test_names_stay_text_and_a_csv_of_predictions_trains_again(cli, data):
    names = {"parade": "=1+1", "wedding": '[bold]"a", b', "concert": "\u796d\x1b[2J"}
    for old, new in names.items():
        (data / "train" / old).rename(data / "train" / new)
    ran = cli(
        "run", data / "train", *TOY, "--classifier", "knn", "--set", "knn.k=1", "--out", "out"
    )
    table = cli("predict", data / "train", "--model", "out")
    for text in (ran.out, table.out):
        assert '[bold]"a", b' in text
        assert "\u796d\\x1b[2J" in text
        assert "\x1b" not in text
    cli("predict", "data/train", "--model", "out", "--output", "labels.csv")
    cells = list(csv.reader(io.StringIO(Path("labels.csv").read_text(encoding="utf-8-sig"))))
    assert "'=1+1" in {row[1] for row in cells}
    assert not any(cell.startswith("=") for row in cells for cell in row)
    cli("run", "labels.csv", *TOY, "--out", "again")
    assert set(metrics("again")["per_class"]) == set(metrics()["per_class"])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8(cli, data):
    odd = os.fsdecode(b"f\xeate")
    (data / "train/parade").rename(data / "train" / odd)
    cli("run", data / "train", *TOY, "--out", "out")
    for form in ("table", "csv"):
        assert (
            "f\\udceate" in cli("predict", data / "train", "--model", "out", "--format", form).out
        )
    predicted = rows(cli("predict", data / "train", "--model", "out", "--format", "jsonl").out)
    assert all(Path(row["path"]).exists() for row in predicted)


def test_list_plugins(cli):
    listed = {
        (row["kind"], row["name"]): row for row in json.loads(cli("list-plugins", "--json").out)
    }
    assert listed["backbone", "toy"]["package"] == "toy-plugin"
    encoders = cli("list-plugins", "encoder").out
    assert "fisher" in encoders
    assert "svm" not in encoders
    assert "fisher.gaussians" in cli("list-plugins", "fisher").out
    assert "conv5_4" in cli("list-plugins", "vgg19-imagenet").out
    assert "[[streams]]" in cli("list-plugins", "default").out


@pytest.mark.parametrize("command", ["list-plugins", "--help", "run --help", "cache"])
def test_light_commands_import_nothing_heavy(command, new_process):
    log = new_process(*command.split(), python=["-X", "importtime"]).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "sklearn", "numpy", "faiss", "timm", "PIL"}


def test_the_shell_completes_names(new_process):
    words = {"COMP_WORDS": "eventrec run --encoder f", "COMP_CWORD": "3"}
    assert new_process(_EVENTREC_COMPLETE="complete_bash", **words).stdout.split() == ["fisher"]


def test_cache_commands(cli, example):
    cli("run", example, *TOY, "--tap", "conv1")
    assert "Entries  180\n" in cli("cache").out
    limited = cli("cache", "limit", "0.5MB").out.split()
    assert 0 < int(limited[limited.index("Entries") + 1]) < 180
    size, unit = limited[limited.index("Size") + 1 :][:2]
    assert unit == "kB" and 400 < float(size) <= 500  # it evicts no more than it must
    assert "Entries  0\n" in cli("cache", "clear").out
    assert "of 500.0 kB" in cli("cache").out


ENDING = """
import atexit, sys
from eventrec.cli import app

def main():
    atexit.register(print, "tidied", end="")
    {}

app.main = main
app.program()
"""


@pytest.mark.parametrize(
    ("ending", "status"), [("pass", 0), ("sys.exit(2)", 2), ("sys.exit('no')", 1), ("1 / 0", 1)]
)
def test_the_quick_exit_keeps_the_status_the_output_and_libraries_handlers(ending, status):
    command = [sys.executable, "-c", ENDING.format(ending)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (status, "tidied")
