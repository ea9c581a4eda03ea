"""A person's work is never lost, and no model overrules it."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

import eventrec
from helpers import dng, exiftool, needs_exiftool, shaded, tagged, wait_for

FIELDS = ("Subject", "HierarchicalSubject", "TagsList")


@pytest.fixture(autouse=True)
def photos():
    return shaded("p/a.jpg"), shaded("p/b.jpg"), shaded("p/c.jpg", "blue")


def test_adding_a_photo_keeps_the_review(tag, say, answers, scan):
    scan("p")
    say("p/a.jpg,crimson")
    shaded("p/0.jpg")
    assert "1 new, 0 changed" in scan("p")
    assert answers() == {"a.jpg": "crimson"}


def test_a_plain_tag_keeps_the_corrections(tag):
    Path("fix.csv").write_text("path,label\np/a.jpg,lime\np/b.jpg,Non-Class\n")
    tag("--corrections", "fix.csv")
    assert tagged() == {"a.jpg": ["lime"], "c.jpg": ["blue"]}
    assert tag().out == ""


def test_renaming_a_folder_keeps_the_corrections_and_the_vectors(tag, cli):
    Path("fix.csv").write_text("path,label\np/a.jpg,lime\n")
    tag("--corrections", "fix.csv")
    os.rename("p", "q")
    cli("cache", "clear")
    done = tag("--corrections", "fix.csv", photos="q")
    assert done.out == "" and "ran on none" in done.err and "Skipped" not in done.err
    assert tagged("q")["a.jpg"] == ["lime"]


@pytest.mark.parametrize("together", [False, True])
def test_a_second_file_of_corrections_adds_to_the_first(tag, together):
    Path("1.csv").write_text("p/a.jpg,lime\np/c.jpg,lime\n")
    Path("2.csv").write_text("p/b.jpg,lime\np/c.jpg,navy\n")
    if together:
        tag("--corrections", "1.csv", "--corrections", "2.csv")
    else:
        tag("--corrections", "1.csv"), tag("--corrections", "2.csv")
    assert tagged() == {"a.jpg": ["lime"], "b.jpg": ["lime"], "c.jpg": ["navy"]}


@needs_exiftool
@pytest.mark.parametrize("fields", [FIELDS, FIELDS[:1], FIELDS[:2]])
def test_a_keyword_fixed_in_the_catalogue_stays_fixed(tag, answers, cli, fields):
    tag()
    exiftool(*(f"-{field}-=red" for field in fields), "p/a.jpg.xmp", "p/b.jpg.xmp")
    exiftool(*(f"-{field}+=lime" for field in fields), "p/b.jpg.xmp")
    assert "from 2 photos in a catalogue" in tag().err
    assert answers() == {"a.jpg": "not red", "b.jpg": "lime not red"}
    for _ in range(2):
        for field in ("dc:subject", "digiKam:TagsList"):
            now = {name: values for name, values in tagged(field=field).items() if values}
            assert now == {"b.jpg": ["lime"], "c.jpg": ["blue"]}
        cli("tag", "p", "--remove"), tag()


@needs_exiftool
def test_what_is_no_answer_from_a_catalogue(tag, answers):
    tag("--parent", "Events")
    Path("p/a.jpg.xmp").unlink()
    exiftool("-TagsList=", "-Rating=3", "p/b.jpg.xmp")  # a program that drops what it doesn't know
    exiftool("-Subject=Blue", "-HierarchicalSubject=Life|Blue", "p/c.jpg.xmp")
    tag()
    assert answers() == {} and tagged(field="lr:hierarchicalSubject")["a.jpg"] == ["Events|red"]


@needs_exiftool
def test_a_catalogues_answer_counts_once_and_outlasts_remove(tag, cli, say, scan, answers):
    Path("fix.csv").write_text("p/b.jpg,lime\n")
    tag("--corrections", "fix.csv")
    exiftool("-Subject=", "p/a.jpg.xmp", "p/b.jpg.xmp")
    scan("p")
    say("p/a.jpg,red")
    exiftool("-Rating=2", "p/a.jpg.xmp")
    exiftool("-Subject=", "p/c.jpg.xmp")
    cli("tag", "p/c.jpg", "--remove")
    os.rename("p", "q")
    tag("--corrections", "fix.csv", photos="q")
    assert answers() == {"a.jpg": "red", "b.jpg": "not lime", "c.jpg": "not blue"}


def test_a_model_changes_only_its_own_events(tag, cli):
    tag("--parent", "Events")
    flags = ("--backbone", "toy-colours", "--labels")
    assert cli("tag", "p", *flags, "yellow").out == ""
    cli("tag", "p", *flags, "mediumblue")
    assert tagged(field="lr:hierarchicalSubject")["c.jpg"] == ["Events|blue", "Events|mediumblue"]
    cli("labels", "rename", "red", "Parade")
    cli("labels", "rename", "mediumblue", "blue")
    cli("tag", "p", *flags, "yellow")
    assert tagged() == {"a.jpg": ["Parade"], "b.jpg": ["Parade"], "c.jpg": ["blue"]}
    assert tag().out == ""
    tag("--parent", "")
    assert tagged(field="digiKam:TagsList")["a.jpg"] == ["Parade"]


def test_unchecked_rows_are_ignored_everywhere(tag, say, answers):
    rows = ("p/a.jpg,crimson,yes", "p/b.jpg,Non-Class,no", "p/c.jpg,navy,No")
    assert "2 rows marked checked=no" in say(*rows, heading="path,label,checked")
    tag("--corrections", "labels.csv")
    assert answers() == {"a.jpg": "crimson"} and tagged()["c.jpg"] == ["blue"]
    model = eventrec.fit("labels.csv", eventrec.make_recipe(backbone="toy-colours"))
    assert model.classes == ["crimson"]
    assert "yes or no" in say("p/a.jpg,red,perhaps", heading="path,label,checked", code=1)


def test_none_is_of_the_events_known_then(cli, say, tag):
    say("p/a.jpg,Non-Class")  # with no event known, it can only mean any
    cli("tag", "p", "--backbone", "toy-colours", "--labels", "red")
    say("p/b.jpg,Non-Class", "p/c.jpg,none")
    tag()
    assert tagged() == {"c.jpg": ["blue"]}


def test_a_person_may_give_several_events_and_take_them_back(cli, say, tag):
    say("p/a.jpg,party", "p/a.jpg,beach")
    say("p/a.jpg,picnic", "p/b.jpg,picnic", file="second.csv")
    tag()
    assert tagged()["a.jpg"] == ["picnic"]
    assert "second.csv" in cli("labels", "undo").err
    tag()
    assert tagged() == {"a.jpg": ["party", "beach"], "b.jpg": ["red"], "c.jpg": ["blue"]}
    assert "second.csv (undone)" in cli("labels", "history").out
    cli("labels", "undo", 1), cli("labels", "redo", 2), tag()
    assert tagged()["a.jpg"] == tagged()["b.jpg"] == ["picnic"]


@needs_exiftool
def test_an_answer_follows_its_photo_and_no_other(tag, say, answers, cli):
    say("p/a.jpg,crimson")
    tag()
    shutil.copy("p/a.jpg", "p/copy.jpg")
    os.renames("p/a.jpg", "p/2019/moved.jpg")
    exiftool("-Artist=Anna", "-XMP:Rating=5", "p/2019/moved.jpg")
    cli("cache", "clear")
    shaded("p/a.jpg", "lime")  # beside the old photo's sidecar
    assert "ran on 1." in tag().err
    now = tagged()
    assert (now["moved.jpg"], now["copy.jpg"], now["a.jpg"]) == (["crimson"], ["crimson"], ["lime"])
    assert "a.jpg" not in answers()


@needs_exiftool
def test_a_photo_that_is_turned_is_looked_at_again(scan, say, answers):
    scan("p"), say("p/a.jpg,crimson")
    exiftool("-n", "-Orientation=6", "p/a.jpg")
    assert "ran on 1." in scan("p") and answers() == {"a.jpg": "crimson"}


def test_a_raw_file_and_its_jpeg_are_one_photo(say, tag, answers):
    dng("p/a.dng", Image.new("RGB", (400, 300), "red"))
    say("p/a.dng,crimson")
    assert "Scored 3 photos" in tag().err
    assert tagged()["a.jpg"] == tagged()["a.dng"] == ["crimson"]
    assert answers() == {"a.jpg": "crimson"}
    shaded("p/a.jpg", "lime")
    tag()
    assert (tagged()["a.jpg"], tagged()["a.dng"]) == (["lime"], ["crimson"])


def test_an_unplugged_drive_loses_nothing(cli, scan, say, answers):
    shaded("mnt/own.jpg"), os.rename("p", "mnt/drive"), scan("mnt"), say("mnt/drive/a.jpg,red")
    os.rename("mnt/drive", "away")
    cli("cache", "clear")
    assert "3 gone" in scan("mnt")
    say("mnt/drive/c.jpg,blue")
    assert answers() == {"a.jpg": "red", "c.jpg": "blue"}
    assert "from 2 answered photos" in cli("learn", "--backbone", "toy-colours").err
    os.rename("away", "mnt/drive")
    assert "ran on none" in scan("mnt")


def test_forgetting_a_folder_drops_its_photos_and_keeps_the_answers(cli, scan, say, answers):
    shaded("p2/d.jpg"), scan("p", "p2"), say("p/a.jpg,crimson")
    assert "Forgot 3 files" in cli("scan", "p", "--forget").err
    assert "no photo in p" in cli("scan", "p", "--forget", code=1).err
    found = cli("similar", "red", "--backbone", "toy-colours", "--format", "csv").out
    assert found.count(".jpg") == 1 and "p2/d.jpg" in found
    scan("p")
    assert answers() == {"a.jpg": "crimson"}


def test_an_export_restores_everything_even_after_a_move(cli, say, tag, answers):
    shaded("p/=d, é.jpg"), shaded("p/gone.jpg"), dng("p/b.dng", Image.new("RGB", (400, 300)))
    Path("names.txt").write_text("red: a red thing\nlime\n")
    cli("tag", "p", "--backbone", "toy-colours", "--labels-file", "names.txt")
    rows = ("p/a.jpg,red,", "p/a.jpg,=1+1,", "p/b.jpg,Non-Class,", "p/c.jpg,,lime")
    say(*rows, '"p/=d, é.jpg","[x], ""y""",', "p/gone.jpg,red,", heading="path,label,not")
    shaded("p/gone.jpg", "lime")
    cli("labels", "export", "--output", "backup.csv")
    assert "gone.jpg" not in Path("backup.csv").read_text()
    before = answers()
    assert before["c.jpg"] == "not lime" and len(before) == 5
    os.rename("p", "q")
    other = ("--library", "new.sqlite")
    cli("labels", "import", "backup.csv", *other)
    assert answers(*other) == before
    cli("scan", "q", "--backbone", "toy-colours", *other), tag(photos="q")
    assert "a red thing" in cli("labels", "export", *other).out
    assert tag(*other, photos="q").out == ""


def test_rows_that_match_no_photo_or_contradict_are_named(say, answers):
    assert "p/x.jpg: it matches no photo (labels.csv, line 3)" in say("p/a.jpg,red", "p/x.jpg,red")
    assert "None of the photos" in say("x.jpg,red", code=1)
    shutil.copy("p/b.jpg", "p/b2.jpg")
    error = say("p/c.jpg,blue", "p/b.jpg,red", "p/b2.jpg,Non-Class", code=1)
    assert "p/b.jpg and its copy p/b2.jpg" in error and answers() == {"a.jpg": "red"}
    assert "If it means 'parade'" in say("p/a.jpg,parade", "p/b.jpg,parde")


@needs_exiftool
def test_peoples_keywords_are_answers_and_our_guesses_are_not(cli, tag, scan, say, answers):
    shaded("p/d.jpg", "lime"), shaded("p/e.jpg", "white")
    exiftool("-XMP:HierarchicalSubject=Events|red|2019", "p/a.jpg")
    exiftool("-IPTC:Keywords=Lime", "p/d.jpg")
    exiftool("-o", "p/e.jpg.xmp", *(f"-{field}=picnic" for field in FIELDS))
    tag("--parent", "Events")
    exiftool("-XMP:HierarchicalSubject=Events|blue", "p/c.jpg")  # a catalogue embeds our guess
    Path("p/c.jpg.xmp").unlink(), scan("p")
    cli("labels", "from-keywords", "--parent", "events")
    assert answers() == {"a.jpg": "red", "d.jpg": "lime"}  # which was the user's before ours
    say("p/a.jpg,crimson")
    cli("labels", "from-keywords", "--labels", "red,lime,blue,picnic")
    assert answers() == {"a.jpg": "crimson", "d.jpg": "lime", "e.jpg": "picnic"}
    exiftool(*(f"-{field}=blue" for field in FIELDS), "p/e.jpg.xmp")
    tag()
    assert answers()["e.jpg"] == "blue not picnic" and tagged()["e.jpg"] == ["blue"]
    assert "commonest are" in cli("labels", "from-keywords", "--parent", "Places", code=1).err


WRITER = """
import sys
import eventrec
for number in range(int(sys.argv[2])):
    name = f"{sys.argv[1]}{number}"
    with open(f"{sys.argv[1]}.csv", "w") as file:
        file.write(f"p/a.jpg,{name}\\np/b.jpg,{name}\\n")
    eventrec.import_labels(f"{sys.argv[1]}.csv")
    print(name, flush=True)
"""


def test_answers_survive_two_writers_and_a_kill():
    def start(name, count):
        with open(f"{name}.log", "w") as log:
            return subprocess.Popen([sys.executable, "-c", WRITER, name, str(count)], stdout=log)

    steady, confirmed = start("steady", 60), []
    for attempt in range(4):
        doomed, log = start(f"doomed{attempt}x", 10**6), Path(f"doomed{attempt}x.log")
        wait_for(lambda log=log, attempt=attempt: log.read_text().count("\n") > 3 * attempt)
        doomed.kill(), doomed.wait()
        confirmed += log.read_text().split("\n")[:-1]
    assert steady.wait() == 0
    with closing(sqlite3.connect(os.environ["EVENTREC_LIBRARY"])) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        stored = dict(db.execute("SELECT event, count(*) FROM statements WHERE image GROUP BY 1"))
    assert {*confirmed, *(f"steady{n}" for n in range(60))} <= set(stored)
    assert set(stored.values()) == {2}  # no import is half stored


def test_a_redirected_export_is_utf8_in_any_locale(say, new_process):
    say("p/a.jpg,婚礼")
    assert "婚礼" in new_process("labels", "export", PYTHONIOENCODING="cp1252").stdout
