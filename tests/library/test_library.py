"""The library's file, and the commands that read it."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import eventrec
from eventrec import databases
from eventrec.fitting.extract import pipeline_of
from eventrec.inference.options import RunOptions
from eventrec.library import index, store
from eventrec.library.answers import Answers, Statement
from eventrec.library.history import AnswerReader, record, set_undone
from eventrec.library.images import image_of
from helpers import EVENTREC, many, paint, shaded, tagged, wait_for

TOY = ("--backbone", "toy-colours")
STORED = Path(__file__).parents[1] / "stored"


def query(sql):
    with closing(sqlite3.connect(os.environ["EVENTREC_LIBRARY"])) as db, db:
        return db.execute(sql).fetchall()


def rows(done):
    return [json.loads(line) for line in done.out.splitlines()]


def test_only_the_commands_that_write_touch_it(cli, colours, scan, tag, say):
    library = Path(os.environ["EVENTREC_LIBRARY"])
    paint("p/red", "red", 4), paint("p/blue", "blue", 4)
    Path("fix.csv").write_text("p/red/red0.png,lime\n")
    reading = [("predict", "p", *colours), ("run", "p", *TOY), ("tag", "p", "--remove")]
    reading.append(("tag", "p", *colours, "--dry-run", "--corrections", "fix.csv"))
    for job in reading:
        cli(*job)
    assert "run `eventrec scan" in cli("learn", *TOY, code=1).err
    assert not list(library.parent.glob(f"{library.name}*"))
    assert str(library) in scan("p") and str(library) in say("p/blue/blue0.png,navy")
    assert library.stat().st_mode & 0o777 == 0o600
    shaded("p/new.png")
    before = library.read_bytes()
    reading += [("learn", *colours), ("suggest", *colours), ("similar", "red", *TOY)]
    reading += [("occasions", *colours), ("labels", "export"), ("cache", "clear")]
    results = [cli(*job).out for job in reading]
    assert library.read_bytes() == before and len(list(library.parent.glob(".library*"))) == 1
    assert "navy\tp/blue/blue0" in results[3] and "lime\tp/red/red0" in results[3]
    assert tag("--corrections", "fix.csv").out == results[3]


def test_the_default_is_in_the_users_data_folder(scan, monkeypatch, tmp_path):
    monkeypatch.delenv("EVENTREC_LIBRARY")
    monkeypatch.setattr("platformdirs.user_data_path", lambda name, **_: tmp_path / "data" / name)
    shaded("p/a.jpg"), scan("p")
    assert Path("data/eventrec/library.sqlite").exists()


def test_other_files_are_refused_and_left_alone(cli, scan):
    shaded("p/a.jpg"), scan("p", "--library", "newer.db")
    for name, sql in (("newer.db", "PRAGMA user_version = 99"), ("cat.db", "CREATE TABLE t (x)")):
        with closing(sqlite3.connect(name)) as db:
            db.execute(sql)
    faults = {"newer.db": "upgrade", "cat.db": "another program's", "p/a.jpg": "can't be used"}
    for name, words in faults.items():
        before = Path(name).read_bytes()
        assert words in scan("p", "--library", name, code=1)
        assert Path(name).read_bytes() == before
    scan("p", "--library", "mine.db")
    flags = ("--library", "mine.db", "--output", "mine.db", "--force")
    assert "library itself" in cli("labels", "export", *flags, code=2).err


def test_a_library_on_a_share_has_no_write_ahead_log(scan, monkeypatch, tmp_path):
    shaded("p/a.jpg"), scan("p")
    assert query("PRAGMA journal_mode") == [("wal",)]
    mounts = [("/", "ext4"), (str(tmp_path), "nfs4")]
    found = [SimpleNamespace(mountpoint=place, fstype=kind, opts="rw") for place, kind in mounts]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: found)
    databases.on_network.cache_clear()
    scan("p")
    assert query("PRAGMA journal_mode") == [("delete",)]


@pytest.mark.parametrize("later", [[], ["ALTER TABLE images ADD COLUMN stars INTEGER"]])
def test_a_library_of_format_1_opens_whole(cli, scan, monkeypatch, later):
    monkeypatch.setattr(store, "MIGRATIONS", [*store.MIGRATIONS, *later])
    shutil.copytree(STORED / "library-1", "old")
    shutil.copy("old/library.sqlite", os.environ["EVENTREC_LIBRARY"])
    wanted = Path("old/answers.csv").read_text(encoding="utf-8-sig")
    assert cli("labels", "export").out == wanted and "(undone)" in cli("labels", "history").out
    assert query("PRAGMA user_version") == [(1,)]
    assert "ran on none" in scan("old/photos")
    assert query("PRAGMA user_version") == [(len(store.MIGRATIONS),)]
    assert cli("labels", "export").out == wanted.replace("/archive", str(Path.cwd() / "old/photos"))


def test_the_key_of_the_default_recipes_vectors_stays(monkeypatch):
    """If this fails, every library loses its vectors: raise a version, or migrate the keys."""
    weights = SimpleNamespace(path=None, sha256="SHA")
    monkeypatch.setattr("eventrec.inference.backbone.find_weights", lambda *_: weights)
    key = pipeline_of("default", RunOptions()).lasting_key()
    assert key == (STORED / "library-1/default-key.json").read_text().strip()


def test_a_killed_scan_goes_on_where_it_stopped(scan, cli):
    many(900)
    child = subprocess.Popen([*EVENTREC, "scan", "p", *TOY, "--no-cache"], stderr=subprocess.PIPE)
    child.stderr.readline()  # which names the library
    wait_for(lambda: query("SELECT * FROM vectors LIMIT 1"))
    child.kill(), child.communicate()
    ((kept,),) = query("SELECT count(*) FROM vectors")
    assert f"ran on {900 - kept or 'none'}." in scan("p", "--no-cache")
    assert query("SELECT count(*) FROM vectors") == [(900,)]


def test_tag_agrees_with_predict_also_where_vectors_depend_on_a_fit(cli, data, model_file):
    flags = (data / "val", "--model", model_file, "--no-reject")
    cli("tag", *flags)
    wanted = rows(cli("predict", *flags, "--format", "jsonl"))
    for row in wanted:
        assert f">{row['label']}<" in Path(f"{row['path']}.xmp").read_text()
    assert query("SELECT count(*) FROM vectors") == [(0,)]


@pytest.mark.parametrize("flag", ["--by-folder", "--by-occasion"])
def test_a_group_shares_its_event_except_where_a_person_disagrees(tag, say, flag):
    for number, colour in enumerate(["red", "red", "red", "white", "white", "blue"]):
        shaded(f"p/IMG_20190514_1{number}0000.png", colour)
    shaded("p/later/IMG_20190601_100000.png", "white")
    say("p/IMG_20190514_140000.png,,red", heading="path,label,not")
    tag(flag)
    assert {name[14]: said for name, (said,) in tagged().items()} == dict(
        zip("01235", ["red"] * 4 + ["blue"], strict=True)
    )


def test_suggest_answer_and_learn(cli, scan, say):
    for folder, colour in {"one": "red", "two": "blue", "x": "white", "y": "gray"}.items():
        paint(f"p/{folder}", colour, 15)
    paint("p/z", "lime", 6)
    scan("p")
    names, asked = ("--labels", "red,blue,lime"), set()
    using, truth = (*TOY, *names), {"one": "red", "two": "blue", "z": "lime"}
    for turn in range(2):
        paths = [row["path"] for row in rows(cli("suggest", *using, "--top", 9, "--format=jsonl"))]
        assert len(set(paths) - asked) == 9
        asked |= set(paths)
        say(*(f"{p},{truth.get(Path(p).parent.name, 'Non-Class')}" for p in paths))
        cli("labels", "import", "labels.csv", *names)
        cli("learn", *TOY, *names, "--out", f"o{turn}")
        using = ("--model", f"o{turn}")
    say("p/one/red0.png,red", "p/one/red1.png,red", "p/two/blue0.png,blue")
    cli("learn", *TOY, "--out", "all")
    metrics, model = json.loads(Path("all/metrics.json").read_text()), eventrec.load("all")
    assert metrics["split"] == "cross-validation" and metrics["map"] > 0.9
    assert len(model.fingerprints) == metrics["photos"] >= 18
    assert all(row.label == truth.get(row.path.parent.name) for row in model.predict("p"))
    cli("learn", *TOY, "--labels", "Red,yellow", "--out", "some")
    assert eventrec.load("some").classes == ["Red", "yellow"]


def test_the_csv_of_suggestions_is_a_label_file(cli, colours, scan, answers):
    shaded("p/a.jpg"), shaded("p/b.jpg"), shaded("p/gone.jpg"), scan("p")
    Path("p/gone.jpg").unlink()
    done = cli("suggest", *colours, "--format", "csv")
    assert "Passed over 1 photo" in done.err
    Path("ask.csv").write_text(done.out.replace("a.jpg,,", "a.jpg,crimson,"))
    assert "1 photo with no label" in cli("labels", "import", "ask.csv").err
    assert answers() == {"a.jpg": "crimson"}


def test_learning_with_no_answers_gives_the_names_alone(cli, colours, scan):
    shaded("p/a.jpg"), scan("p")
    assert "knows no events" in cli("learn", *TOY, code=1).err
    cli("learn", *colours, "--out", "o")
    assert json.loads(Path("o/metrics.json").read_text())["map"] is None
    assert eventrec.load("o").predict("p")[0].label == "red"


@pytest.mark.parametrize("wanted", ["a blue sky", "p/red0.png"])
def test_the_library_is_searched_as_a_folder_is(cli, scan, wanted, monkeypatch):
    monkeypatch.setattr(index, "PAGE_VALUES", 7 * 65)
    paint("p", "red", 10, 40), paint("p", "blue", 10, 40), scan("p")
    flags = (*TOY, "--top", 8, "--format", "jsonl")
    whole, folder = (rows(cli("similar", wanted, *place, *flags)) for place in ([], ["p"]))
    scores = {os.path.abspath(row["path"]): row["score"] for row in folder}
    assert {r["path"]: r["score"] for r in whole} == pytest.approx(scores, abs=1e-3)


def test_the_index_finds_what_a_full_product_finds(monkeypatch):
    monkeypatch.setattr(index, "PAGE_VALUES", 1000)
    vectors = torch.randn(500, 32, generator=torch.Generator().manual_seed(0)).half().float()
    built = index.VectorIndex()
    for rows in torch.arange(500).split(77):
        built.add((rows + 1).tolist(), vectors[rows])
    wanted = (vectors @ vectors[3]).topk(10).indices + 1
    assert [photo for photo, _ in built.nearest(vectors[3], 10)] == wanted.tolist()


EVENTS, PHOTOS = st.sampled_from(["a", "A", "b", "c"]), st.integers(1, 2)
STATEMENTS = st.one_of(
    st.builds(Statement, st.sampled_from(["is", "also", "not", "clear"]), PHOTOS, EVENTS),
    st.builds(Statement, st.just("none"), PHOTOS, st.just(""), st.tuples(EVENTS, EVENTS)),
    st.builds(Statement, st.just("rename"), st.none(), EVENTS, st.tuples(EVENTS)),
    st.builds(Statement, st.just("name"), st.none(), EVENTS),
)


@given(st.lists(st.tuples(STATEMENTS, st.booleans()), max_size=12))
def test_an_undone_action_leaves_no_trace_and_the_last_word_holds(steps):
    with store.opened("none.sqlite", "rehearse") as library:
        image_of(library, "1"), image_of(library, "2")
        reader, wanted = AnswerReader(), Answers()
        for statement, undone in steps:
            action = record(library, "test", [statement])
            answers = reader.read(library)
            answer, event = answers.of(statement.photo), answers.event(statement.event)
            if statement.kind in ("is", "also", "not"):
                assert answer.settles(event)
                assert (event in answer.events) == (statement.kind != "not")
            if undone:
                set_undone(library, action, True)
            else:
                wanted.apply(statement)
        found = reader.read(library)
        assert (found.photos, found.events) == (wanted.photos, wanted.events)
        assert all(set(a.events) <= found.events.keys() - a.rejected for a in found.photos.values())
