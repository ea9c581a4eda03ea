"""Archives in which most photos show none of the events, through the commands."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.linear_model import Ridge as TheirRidge
from sklearn.metrics import average_precision_score, precision_recall_fscore_support
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import eventrec
from eventrec.fitting import archive as archive_module
from eventrec.model.rows import FileRows
from eventrec.photos.find import LeftOut
from eventrec.words.spelling import is_slip
from eventrec_classifiers.none import prevalence
from eventrec_classifiers.none.archive import LEAST_PENALTY, Ridge
from helpers import paint, painted_set
from results import metrics, scores

COLOURS = ("--backbone", "toy-colours")
OTHERS = ("white", "black", "yellow", "teal", "purple", "gray", "olive", "cyan")
CODES = {"c01": "red", "c02": "blue"}


def archive(folder="archive", each=15, **events):
    for colour, count in (dict.fromkeys(OTHERS, each) | events).items():
        paint(f"{folder}/{colour}", colour, count)
    return folder


def new_photos():
    """In the order blue, red, then those of none."""
    for number, colour in enumerate(("blue", "red", *OTHERS)):
        paint(f"new/{number:02}", colour, 1, spread=4)
    return "new"


def rows_of(done):
    return [json.loads(line) for line in done.out.splitlines()]


def test_a_score_is_the_probability_of_the_event_even_for_one_name(cli):
    asked = ("predict", new_photos(), *COLOURS, "--labels", "red", "--format", "jsonl")
    blue, red, *others = rows_of(cli(*asked))
    assert (red["label"], red["score"]) == ("red", pytest.approx(1, abs=0.1))
    assert all(row["score"] < 0.1 and not row["label"] for row in (blue, *others))
    assert {row["score"] for row in rows_of(cli(*asked, "--no-reject"))} == {1}


def test_the_events_share_their_probability_as_they_do_without_rejection():
    model = eventrec.zero_shot("red,maroon,blue", eventrec.make_recipe(backbone="toy-colours"))
    found, closed = (scores(model.predict(new_photos(), reject=r)) for r in (True, False))
    assert (found.sum(1) <= 1).all()
    np.testing.assert_allclose(found / found.sum(1, keepdims=True), closed)


def test_the_cut_moves_either_way_in_predict_and_tag_and_recipes(cli, labels_of):
    asked = (new_photos(), *COLOURS, "--labels", "red,blue")
    by_score = sorted(r["score"] for r in rows_of(cli("predict", *asked, "--format", "jsonl")))
    for wanted, cut in ((10, 0), (5, by_score[5]), (1, by_score[9])):
        assert sum(map(bool, labels_of(*asked, "--min-score", cut))) == wanted
        assert cli("tag", *asked, "--min-score", cut, "--dry-run").out.count("create") == wanted
    Path("r.toml").write_text('min_score = 0\n[[streams]]\nbackbone = "toy-colours"')
    assert all(labels_of("new", "--labels", "red", "--recipe", "r.toml"))


@pytest.mark.parametrize("classifier", ["text-prior", "svm", "logistic", "knn"])
@pytest.mark.parametrize("photos", [1, 12])
def test_one_class_with_photos_is_an_ordinary_case(classifier, photos, cli, labels_of):
    data = painted_set({"red": "red"}, train=photos)
    paint("set/val/other", "white", 3)
    cli("run", data, *COLOURS, "--classifier", classifier, "--out", "out")
    assert (metrics()["map"], metrics()["f1"]) == (1, 1)
    assert labels_of(new_photos(), "--model", "out") == [None, "red", *[None] * 8]


@pytest.mark.parametrize("flags", [COLOURS, ("--backbone", "toy")], ids=["codes", "no text"])
def test_when_nothing_can_teach_none_run_says_so_and_tag_refuses(flags, cli):
    assert "--archive" in cli("run", painted_set(CODES), *flags, "--out", "out").err
    assert "labels every photo" in cli("predict", new_photos(), "--model", "out").err
    for more in ((), ("--min-score", "0.9")):
        refusal = cli("tag", "new", "--model", "out", *more, code=1).err
        assert all(remedy in refusal for remedy in ("--archive", "Non-Class", "--no-reject"))
    assert not list(Path("new").rglob("*.xmp"))
    assert cli("tag", "new", "--model", "out", "--no-reject").out.count("create") == 10


@pytest.mark.parametrize("classifier", ["text-prior", "svm", "logistic", "knn"])
@pytest.mark.parametrize("events", [0, 3, 60], ids=["no events", "a few", "half"])
def test_an_archive_teaches_any_classifier_none_without_names(classifier, events, cli, labels_of):
    unlabelled = archive(red=events, blue=events)
    flags = (*COLOURS, "--classifier", classifier, "--archive", unlabelled, "--out", "out")
    assert "labels every photo" not in cli("run", painted_set(CODES), *flags).err
    assert metrics()["recall"] > 0.9
    assert labels_of(new_photos(), "--model", "out") == ["c02", "c01", *[None] * 8]


def test_an_event_that_stands_out_less_than_another_is_still_found():
    data = painted_set({"c01": "red", "c02": "lime"}, train=8)
    for colour in ("white", "black", "blue", "gray", "red"):
        paint(f"archive/{colour}", colour, 10)
    run = eventrec.run(data, eventrec.make_recipe(backbone="toy"), archive="archive")
    assert run.evaluation.recall > 0.8
    assert not any(row.label for row in run.model.predict(["archive/white", "archive/blue"]))


def test_an_archive_teaches_a_fine_tuned_softmax_and_fused_scores(cli):
    data, flags = painted_set(CODES), ("--archive", archive(), "--backbone", "toy", "--force")
    tuned = ("--tap", "events", "--classifier", "softmax", "--finetune", "--set=finetune.steps=5")
    for more in (tuned, ("--backbone", "toy-small", "--set", "fuse=scores")):
        cli("run", data, *flags, *more, "--out", "out")
        assert eventrec.load("out").knows_none


def test_an_archive_changes_no_closed_score_and_no_photo_depends_on_another():
    data, recipe = painted_set(CODES, spread=50), eventrec.make_recipe(backbone="toy-colours")
    plain = eventrec.fit(data, recipe)
    taught = eventrec.fit(data, recipe, archive=[archive(), "set/val"])
    np.testing.assert_array_equal(
        *(scores(model.predict("set/val", reject=False)) for model in (plain, taught))
    )
    together = taught.predict("archive")
    assert not any(row.in_training for row in together)
    alone = [taught.predict(row.path)[0] for row in together[::20]]
    np.testing.assert_allclose(scores(alone), scores(together[::20]), atol=1e-5)


def test_training_photos_and_copies_in_the_archive_are_not_learned_as_none():
    data, recipe = painted_set(CODES), eventrec.make_recipe(backbone="toy-colours")
    wanted = eventrec.fit(data, recipe, archive=archive()).predict(new_photos())
    shutil.copytree("set/train", "archive/zz-labelled")
    shutil.copytree("archive/white", "archive/zz-copies")
    Path("archive/broken.jpg").write_text("no photo")
    assert eventrec.fit(data, recipe, archive="archive").predict("new") == wanted


def test_the_archives_sample_outlasts_renaming_and_additions(monkeypatch):
    monkeypatch.setattr(archive_module, "ARCHIVE_PHOTOS", 40)

    def sample(folder):
        return {path.name for path in archive_module.sample_archive(folder, 0, LeftOut())}

    first = sample(archive())
    Path("archive").rename("moved")
    assert (len(first), sample("moved")) == (40, first)
    paint("moved/more", "pink", 6)
    assert len(sample("moved") & first) >= 34


def test_a_missing_archive_is_refused_before_any_work(cli, batches):
    done = cli("run", painted_set(CODES), "--backbone", "toy", "--archive", "nowhere", code=1)
    assert "nowhere does not exist" in done.err
    assert not batches


def test_an_event_with_a_useless_name_is_found_by_its_photos_among_good_names(cli, labels_of):
    data = painted_set({"red": "red", "lime": "lime", "Anna": "blue"}, train=20)
    cli("run", data, *COLOURS, "--out", "out")
    assert labels_of(new_photos(), "--model", "out") == ["Anna", "red", *[None] * 8]


def test_a_recipe_sets_the_prompts_with_any_classifier(cli, labels_of):
    paint("new", "maroon", 1, spread=0)
    stream = '\n[[streams]]\nbackbone = "toy-colours"'
    own = 'classifier = { name = "text-prior", negative_prompts = ["white", "%s"], synonym = 2 }'
    for rival, wanted in (("blue", "red"), ("maroon", None)):
        Path("r.toml").write_text(own % rival + stream)
        assert labels_of("new", "--labels", "red", "--recipe", "r.toml") == [wanted]
    settings = ("--set", "none_classifier.negative_prompts=[]", "--classifier", "svm")
    done = cli("run", painted_set({"red": "red", "blue": "blue"}), *COLOURS, *settings)
    assert "labels every photo" in done.err
    Path("r.toml").write_text('prompts = ["a maroon {}"]' + stream)
    assert labels_of("new", "--labels", "hat", "--recipe", "r.toml") == ["hat"]


def test_a_third_party_replaces_none_and_a_backbone_gives_its_scale(cli, labels_of, monkeypatch):
    import toy_colours

    monkeypatch.setattr(toy_colours.Colours, "logit_scale", lambda *_: 77.0, raising=False)
    data = painted_set({"red": "red", "blue": "blue"})
    for flags in (("--classifier", "toy-nearest"), ("--set", "none_classifier=toy-nearest")):
        cli("run", data, *COLOURS, *flags, "--out", "out", "--force")
        (none,) = eventrec.load("out").head.none_classifiers
        assert (type(none).__module__, float(none.state["scale"])) == ("toy_classifier", 77)
        assert labels_of(new_photos(), "--model", "out")[:3] == ["blue", "red", None]
    refusal = cli("run", data, *COLOURS, "--set", "none_classifier=svm", code=2)
    assert "can't learn none" in refusal.err


def test_photos_of_other_classes_count_as_none_in_every_figure(cli):
    data = painted_set({"red": "red", "blue": "blue"}, val=20, spread=60)
    for colour in ("maroon", "white"):
        paint(f"set/val/{colour}", colour, 20, spread=60)
    done = cli("run", data, *COLOURS, "--out", "out")
    assert "40 photos counted as none, of classes that the model lacks: maroon, white" in done.err
    model, found = eventrec.load("out"), metrics()
    rows, closed = (model.predict("set/val", reject=reject) for reject in (True, False))
    truth = np.array([row.path.parent.name for row in rows])
    said = [row.label or "none" for row in rows]
    *wanted, _ = precision_recall_fscore_support(truth, said, labels=model.classes, average="micro")
    assert [found[name] for name in ("precision", "recall", "f1")] == pytest.approx(wanted)
    assert 0.3 < found["f1"] < 1
    shown = truth[:, None] == np.array(model.classes)
    assert found["map"] == pytest.approx(average_precision_score(shown, scores(closed)))
    assert found["open_map"] == pytest.approx(average_precision_score(shown, scores(rows)))
    assert (found["photos"], found["cautions"]) == (80, [])
    assert f"F1 {100 * found['f1']:.1f}" in done.out
    cli("evaluate", data, "--model", "out", "--out", "again")
    assert metrics("again") | {"near_duplicates": {}} == found | {"near_duplicates": {}}
    compared = eventrec.compare(data, eventrec.grid(backbone=["toy-colours"]))
    assert compared.results[0].map.value == pytest.approx(found["map"])


def test_none_in_the_scored_photos_alone_is_no_class_even_after_a_refit(cli):
    data = painted_set({"red": "red", "blue": "blue"})
    paint("set/val/Non-Class", "white", 3), paint("set/val/lime", "lime", 3)
    cli("run", data, *COLOURS, "--refit", "--out", "out")
    assert metrics()["counted_as_none"] == {"Non-Class": 3, "lime": 3}
    assert eventrec.load("out").classes == ["blue", "red"]


def test_figures_that_rest_on_few_photos_say_so(cli):
    done = cli("run", painted_set({"red": "red", "blue": "blue"}, val=2), *COLOURS, "--out", "out")
    assert "only 4 photos" in done.err
    assert "No scored photo shows none" in done.err
    assert "only 4 photos" in Path("out/report.html").read_text()


@pytest.mark.parametrize(
    ("name", "known", "slip"),
    [
        *[(name, "wedding", True) for name in ("Wedding", "weding", "wedidng", "weddings")],
        ("3--Ice_Skating", "ice skating", True),
        ("fete", "f\u00eate", True),
        ("parties", "party", True),
        ("Jockey", "Hockey", False),
        ("Baseball", "Basketball", False),
        ("car", "Car_Racing", False),
        ("Ceremony", "Award_Ceremony", False),
        ("c0010", "c001", False),
        ("100 metres", "400 metres", False),
        ("baking", "biking", False),
    ],
)
def test_a_slip_is_told_from_another_class(name, known, slip):
    assert is_slip(name, known, both_in_use=True) == slip


def test_a_slip_or_a_set_of_other_classes_is_refused(cli):
    data = painted_set({"yellow": "yellow", "blue": "blue"})
    Path("set/val/yellow").rename("set/val/yallow")
    assert "did you mean 'yellow'" in cli("run", data, *COLOURS, code=1).err
    shutil.rmtree("set/val")
    paint("set/val/white", "white", 2)
    assert "at least one of those" in cli("run", data, *COLOURS, code=1).err


def test_the_background_is_no_event_but_stays_in_the_closed_scores(cli):
    data = painted_set({"red": "red", "blue": "blue", "Non-Class": "white"})
    cli("run", data, *COLOURS, "--out", "out")
    asked = ("predict", "set/val/Non-Class", "--model", "out")
    assert "Non-Class" not in cli(*asked, "--format", "csv").out.splitlines()[0]
    for flags in ((), ("--no-reject",)):
        (album,) = rows_of(cli(*asked, *flags, "--by-folder", "--format", "jsonl"))
        assert album["label"] is None
    cli(*asked, "--output", "entry.zip")
    with zipfile.ZipFile("entry.zip") as entry:
        lines = entry.read("Non-Class.txt").decode().splitlines()
    assert all(float(line.split()[1]) > 0.9 for line in lines)


@pytest.mark.parametrize("width", [6, 80])
def test_held_out_contrasts_are_scikit_learns_leave_one_out_ridge(width, tmp_path):
    random = np.random.default_rng(0)
    members = (np.arange(40)[:, None] // 5 == np.arange(2)).astype(np.float32)
    x = (random.normal(size=(40, width)) + members @ random.normal(size=(2, width))).astype("f")
    with (tmp_path / "rows").open("w+b") as file:
        rows = FileRows(file)
        for vector in torch.tensor(x):
            rows.append(vector, [width])
        targets = torch.tensor(members)
        contrast = Ridge(rows, targets).contrast(targets, targets)
    scaled = (x - x.mean(0)) / np.sqrt(x.var(0).sum())
    theirs = TheirRidge(LEAST_PENALTY, fit_intercept=False)
    held_out = cross_val_predict(theirs, scaled, members - members.mean(0), cv=LeaveOneOut())
    centre, deviation = held_out[10:].mean(0), held_out[10:].std(0)
    np.testing.assert_allclose(contrast.held_out, (held_out - centre) / deviation, atol=1e-3)
    fitted = theirs.fit(scaled, members - members.mean(0)).predict(scaled)
    ours = torch.tensor(x) @ contrast.weight.T + contrast.bias
    np.testing.assert_allclose(ours, (fitted - centre) / deviation, atol=1e-3)


@pytest.mark.parametrize("share", [0.02, 0.2, 0.5])
def test_the_events_share_of_an_archive_is_recovered(share):
    random = np.random.default_rng(0)
    x = torch.tensor(random.normal(size=(5000, 1)) + 3 * (random.random((5000, 1)) < share))
    logits = 3 * x - 4.5 + np.log(prevalence.EVENT_ODDS)  # the true ones at those odds
    assert float(prevalence.probabilities(logits).mean()) == pytest.approx(share, abs=0.02)


def test_a_strangers_own_components_work_from_names_alone_and_give_none(labels_of, monkeypatch):
    found = eventrec.registry()
    kept = [i for i in found.installed if i.package != "eventrec" or i.component.kind == "recipe"]
    monkeypatch.setattr(found, "installed", kept)
    Path("r.toml").write_text(
        'classifier = "toy-by-name"\n[[streams]]\n'
        'backbone = "toy-colours"\ntap = "toy-top"\nencoder = "toy-total"'
    )
    labels = labels_of(new_photos(), "--labels", "red,blue", "--recipe", "r.toml")
    assert labels[:5] == ["blue", "red", None, None, None]
    eventrec.zero_shot("red,blue", "r.toml").save("model")
    assert labels_of("new", "--model", "model") == labels


def test_an_archive_counts_beside_a_short_list_of_negative_prompts():
    data = painted_set({"red": "red", "blue": "blue"})
    settings = {"none_classifier.negative_prompts": ["white", "black"]}
    recipe = eventrec.make_recipe(backbone="toy-colours", settings=settings)
    paint("new", "maroon", 5)
    without, taught = (
        np.mean([row.score for row in eventrec.fit(data, recipe, archive=photos).predict("new")])
        for photos in (None, archive(maroon=15))
    )
    assert taught < 0.75 * without


@pytest.mark.parametrize("backbone", ["toy", "toy-colours"])
@pytest.mark.parametrize("others", ["set/train/Non-Class", "archive"])
@pytest.mark.parametrize(("photos", "count", "colour"), [(1, 1, "white"), (3, 2, "red")])
def test_tiny_or_identical_sets_give_probabilities(backbone, others, photos, count, colour):
    painted_set({"red": "red"}, train=photos, spread=0)
    Path(others).mkdir(parents=True)
    for number in range(count):
        Image.new("RGB", (30 + number, 30), colour).save(f"{others}/{number}.png")
    unlabelled = others if others == "archive" else None
    model = eventrec.fit("set", eventrec.make_recipe(backbone=backbone), archive=unlabelled)
    found = scores(model.predict(new_photos()))
    assert ((found >= 0) & (found <= 1)).all()
