"""The paper's recipes, `compare`, `extract` and the challenge's formats, on toy networks."""

import csv
import io
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, precision_recall_curve

import eventrec
from eventrec.evaluation.ranking import average_precisions, interval, resamples
from eventrec.tables import as_markdown
from results import metrics, scores

NETS = ("--object-net", "toy", "--scene-net", "toy-scene")
QUICK = ("--set", "finetune.steps=4", "--set", "finetune.batch=8", "--shots", "3")
SMALL = ("--set", "fisher.gaussians=4")


def test_the_recipes_name_the_papers_nets():
    recipe = eventrec.make_recipe("oscnn-challenge")
    assert (recipe.views, recipe.finetune.schedule, recipe.refit) == ("paper", "paper", True)
    assert [(s.backbone.name, s.encoder.name, s.finetune) for s in recipe.streams] == [
        (f"{net}-{data}", encoder, True)
        for net, encoder in (("vgg19", "fisher"), ("vgg19", "mean"), ("googlenet", "mean"))
        for data in ("imagenet", "places")
    ]


def test_every_scenario_runs_and_each_net_is_fine_tuned_once(cli, example):
    tunings = 0
    # Each least mAP is about 0.1 below what the scenario gets. Random scores get about 0.3.
    for name, flags, streams, least_map in (
        ("pretrained", QUICK[-2:], 2, 0.78),
        ("softmax", QUICK, 2, 0.6),
        ("finetuned", QUICK, 2, 0.78),
        ("fisher", QUICK + SMALL, 2, 0.9),
        ("fusion", QUICK + SMALL, 4, 0.9),
    ):
        done = cli("run", example, "--recipe", f"oscnn-{name}", *NETS, *flags, "--out", name)
        tunings += done.err.count("Fine-tuning")
        assert tunings == (0 if name == "pretrained" else 2)
        assert len(metrics(name)["recipe"]["streams"]) == streams
        assert metrics(name)["map"] > least_map, name
        assert eventrec.evaluate(eventrec.load(name), example).map == metrics(name)["map"]


def test_the_challenge_refits_and_writes_a_submission(cli, data):
    shutil.copytree(data / "val/parade", data / "test")
    swaps = ("--swap", "googlenet-imagenet=toy-small", "--swap", "googlenet-places=none")
    done = cli(
        "run", data, "--recipe", "oscnn-challenge", *NETS, *swaps, *QUICK, *SMALL, "--out", "out"
    )
    assert done.err.count("Fine-tuning") == 2 * 3
    assert (metrics("out")["split"], metrics("out")["also_in_training"]) == ("val", 0)
    predictions = eventrec.load("out").predict(data / "test")
    assert all(prediction.in_training for prediction in predictions)
    with zipfile.ZipFile("out/submission.zip") as archive:
        assert archive.namelist() == [f"{name}.txt" for name in predictions[0].scores]
        wanted = [f"{p.path.name} {p.scores['parade']:.6f}" for p in predictions]
        assert archive.read("parade.txt").decode().splitlines() == wanted


def test_a_submission_keeps_class_names_out_of_paths_and_photos_apart(cli, data):
    rows = [f"{p},../{p.parent.name}" for p in data.glob("train/*/0[01].jpg")]
    Path("labels.csv").write_text("\n".join(rows))
    cli("run", "labels.csv", "--backbone", "toy", "--out", "out")
    cli("predict", data / "val/parade", "--model", "out", "--output", "a.zip")
    assert zipfile.ZipFile("a.zip").namelist()[0] == "..%2Fconcert.txt"
    assert (
        "can't tell"
        in cli("predict", data / "val", "--model", "out", "--output", "b.zip", code=1).err
    )


def test_a_submission_holds_raw_scores_when_asked(cli, data):
    cli("run", data, "--backbone", "toy", "--out", "out")
    cli("predict", data / "val/parade", "--model", "out", "--raw", "--output", "raw.zip")
    predictions = eventrec.load("out").predict(data / "val/parade", raw=True)
    with zipfile.ZipFile("raw.zip") as archive:
        lines = archive.read("concert.txt").decode().splitlines()
    assert lines == [f"{p.path.name} {p.scores['concert']:.6f}" for p in predictions]


def test_scenario_1_averages_each_views_softmax_then_the_nets(example):
    from eventrec.inference.engine import standardise
    from eventrec.inference.views import make_views

    settings = {"finetune.steps": 6, "finetune.batch": 8, "streams.1.weight": 3}
    recipe = eventrec.make_recipe(
        "oscnn-softmax", swap={"object": "toy", "scene": "toy-scene"}, settings=settings
    )
    model, path, wanted = (
        eventrec.fit(example, recipe, precision="float32"),
        example / "val/parade/00.jpg",
        0,
    )
    for backbone, weight in zip(model.pipeline.backbones, (0.25, 0.75), strict=True):
        net = backbone.component
        (views,) = make_views(eventrec.decode(path, 128), "paper", net.preprocessing)
        (logits,) = net.network(["events"]).eval()(standardise(views, net.preprocessing))
        wanted += weight * logits.detach().flatten(1).softmax(1).mean(0)
    np.testing.assert_allclose(scores(model.predict(path))[0], wanted, atol=1e-5)


def test_any_classifiers_scores_can_be_fused(example):
    def predicted(backbone, **settings):
        recipe = eventrec.make_recipe(backbone=backbone, settings=settings)
        eventrec.fit(example, recipe).save("m", force=True)
        return scores(eventrec.load("m").predict(example / "val"))

    fused = predicted(["toy", "toy-scene"], fuse="scores")
    np.testing.assert_allclose(fused, (predicted("toy") + predicted("toy-scene")) / 2, atol=1e-6)


def test_a_grid_shares_one_forward_pass_and_agrees_with_run(cli, example, batches):
    flags = "--backbone toy --tap conv2 --tap fc --tap conv2+fc --encoder vlad --encoder gem"
    flags += " --classifier svm --classifier knn --set vlad.centres=4 --shots 2 --no-cache"
    done = cli("compare", example, *flags.split(), "--format", "csv", "--out", "out")
    assert sum(shape[0] for shape in batches) == 10 + 30
    rows = list(csv.DictReader(io.StringIO(done.out)))
    assert len(rows) == 5 * 2  # the encoder makes no difference to fc
    assert Path("out/compare.csv").read_text(encoding="utf-8-sig") == done.out
    assert len(Path("out/compare.md").read_text().splitlines()) == 2 + len(rows)
    for row in rows:
        assert float(row["map_low"]) <= float(row["map"]) <= float(row["map_high"])
    for row in (rows[0], rows[4], rows[-1]):
        recipe = eventrec.make_recipe(
            backbone="toy",
            tap=row["tap"].split("+"),
            encoder=row["encoder"].split("+")[0],
            classifier=row["classifier"],
            settings={"vlad.centres": 4} if "vlad" in row["encoder"] else {},
        )
        alone = eventrec.run(example, recipe, shots=2).evaluation
        for name in ("map", "chalearn_map", "accuracy"):
            assert float(row[name]) == pytest.approx(getattr(alone, name), abs=1e-5)
    assert "named 'fisher'" in cli("compare", example, *flags.split(), *SMALL, code=2).err


def test_table_1_has_the_papers_rows():
    cells = eventrec.table1()
    assert [cell.column for cell in cells] == ["object", "scene", "both"] * 9
    assert [" ".join(cell.row.values()) for cell in cells[::3]] == [
        *("1 softmax", "2 fc7", "3 fc6", "3 fc7"),
        *(f"4 conv5_{number}" for number in (1, 2, 3, 4)),
        "fusion conv5_3+fc7",
    ]


def test_table_1_runs_and_agrees_with_the_recipes(cli, example):
    flags = (*NETS, *QUICK, "--views", "single")
    done = cli("compare", example, "--preset", "table1", *flags, *SMALL, "--format", "markdown")
    assert done.err.count("Fine-tuning") == 2
    table = [line.strip("| ").split(" | ") for line in done.out.splitlines()]
    assert table[0][:5] == ["scenario", "layer", "object mAP", "scene mAP", "both mAP"]
    for name, row, more in (("softmax", 2, ()), ("finetuned", 4, ()), ("fusion", 6, SMALL)):
        cli("run", example, "--recipe", f"oscnn-{name}", *flags, *more, "--out", name)
        assert table[row][4].startswith(f"{100 * metrics(name)['map']:.1f} (")


def test_extract_writes_what_numpy_reads(cli, data, model_file):
    (data / "val/parade/broken.jpg").touch()
    cli(
        "extract",
        data / "val",
        "--backbone",
        "toy",
        "--tap",
        "conv2",
        "--tap",
        "fc",
        "--output",
        "a.npz",
    )
    cli("extract", data / "val", "--model", model_file, "--output", "b.npz")
    by_recipe, by_model = np.load("a.npz"), np.load("b.npz")
    assert by_recipe["paths"].tolist() == [str(p) for p in sorted(data.glob("val/*/0*.jpg"))]
    assert (by_recipe["features"].shape, by_recipe["widths"].tolist()) == ((30, 72), [24, 48])
    np.testing.assert_allclose(
        by_recipe["features"][:, -48:], by_model["features"][:, -48:], atol=0.01
    )
    assert json.loads(by_model["recipe"].item())["streams"][0]["encoder"]["name"] == "fisher"
    assert (
        "already exists"
        in cli("extract", data, "--model", model_file, "--output", "b.npz", code=1).err
    )
    assert "needs labels" in cli("extract", data, "--recipe", "oscnn-fisher", *NETS, code=2).err


def chalearn(truth, values):
    precision, recall, _ = precision_recall_curve(truth, values)
    precision, recall = precision[:-1], recall[:-1]  # without the point that no threshold gives
    levels = np.unique([0, *recall])
    return np.trapezoid([precision[recall >= level].max() for level in levels], levels)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6), st.integers(0, 3)), max_size=25))
def test_both_forms_of_ap_under_resampling(photos):
    truth, values, counts = map(np.array, zip((True, 3, 1), *photos, strict=True))
    ours = average_precisions(truth, values.astype(float), counts[:, None])[:, 0]
    repeated = np.repeat(truth, counts), np.repeat(values, counts)
    assert ours.tolist() == pytest.approx([average_precision_score(*repeated), chalearn(*repeated)])


def test_intervals_cover_the_mean_of_new_samples():
    random, labels = np.random.default_rng(0), np.arange(120) % 6
    counts, estimates, intervals = resamples(labels, 0), [], []
    for _ in range(40):
        values = random.normal(size=(120, 6)) + 1.2 * np.eye(6)[labels]
        estimate, draws = (
            np.mean([average_precisions(labels == k, values[:, k], c)[0] for k in range(6)], axis=0)
            for c in (None, counts)
        )
        estimates.append(estimate[0])
        intervals.append(interval(estimate[0], draws))
    assert np.mean([low <= np.mean(estimates) <= high for low, high in intervals]) >= 0.85
    assert np.mean([high - low for low, high in intervals]) < 6 * np.std(estimates)


def test_markdown_keeps_names_as_text():
    assert as_markdown([["a"], ["<b>|[x]"]]).splitlines()[2] == r"| \<b\>\|\[x\] |"
