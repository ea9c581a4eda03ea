"""Grouping photos by time and place, and pooling their scores."""

import csv
import io
import json
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import eventrec
from eventrec.library.grouping import group_occasions
from eventrec.library.pooling import NONE, pool
from eventrec.photos.metadata.capture import Capture
from helpers import painted

PARIS, LYON, TOKYO = (48.86, 2.35), (45.76, 4.84), (35.68, 139.69)


def shot(when, zone=None, place=(None, None), camera="Canon"):
    """`when` is a local time, on 14 May 2019 unless it has a date. `zone` is in hours."""
    when = when if "-" in when else f"2019-05-14 {when}"
    local = int(datetime.fromisoformat(when).replace(tzinfo=UTC).timestamp())
    return Capture(local, None if zone is None else local - zone * 3600, *place, camera)


def from_takeout(when, zone, place=(None, None)):
    return Capture(None, shot(when, zone).utc, *place)


def grouped(*captures, folders=None):
    folders = folders or "a" * len(captures)
    return group_occasions([Path(name, f"{n}.jpg") for n, name in enumerate(folders)], captures)


def test_a_night_ends_an_occasion_but_midnight_does_not():
    party = [shot("23:30"), shot("20:00"), shot("2019-05-15 02:00")]
    assert grouped(*party, shot("2019-05-15 09:00"), folders="aabb") == [[1, 0, 2], [3]]


def test_a_folder_stands_in_for_times():
    none = Capture()
    assert grouped(none, none, shot("10:00"), none, folders="abaa") == [[2], [0, 3], [1]]
    assert grouped() == []
    with pytest.raises(ValueError, match="1 photos but 0 captures"):
        group_occasions(["a.jpg"], [])


@pytest.mark.parametrize("cameras", [("Canon", "Nikon"), ("", "")])
def test_two_cameras_in_two_folders_share_an_occasion(cameras):
    shots = [shot(f"1{n}:00", camera=cameras[n % 2]) for n in range(4)]
    assert grouped(*shots, folders="abab") == [[0, 1, 2, 3]]


def test_time_zones():
    phone = shot("20:00", 9, camera="Pixel")
    left_on_home_time = shot("04:10", -7)
    without_zone = shot("20:20")
    shots = (phone, left_on_home_time, from_takeout("20:30", 9))
    assert grouped(*shots) == [[0, 1, 2]]
    assert grouped(phone, without_zone, from_takeout("20:30", 9)) == [[0, 1, 2]]
    # With no stated zone, the longitude gives one.
    assert grouped(without_zone, from_takeout("20:30", 9, TOKYO), from_takeout("20:40", 9)) == [
        [0, 1, 2]
    ]


def test_a_borrowed_time_zone_does_not_change_within_an_occasion():
    before, after = shot("2019-05-13 12:00", 9), shot("2019-05-15 12:00", -7)
    assert grouped(before, shot("11:00"), shot("13:00"), after) == [[0], [1, 2], [3]]


def test_two_places_at_one_time_are_two_occasions():
    anna = [shot(f"1{n}:00", 2, PARIS, "Pixel") for n in range(3)]
    ben = [shot(f"1{n}:30", 2, LYON, "iPhone") for n in range(3)]
    indoors, unknown = shot("11:29", 2, camera="Pixel"), shot("12:31")
    assert grouped(*anna, *ben, indoors, unknown) == [[0, 1, 6, 2], [3, 4, 5, 7]]


def test_a_long_walk_is_one_occasion_even_across_the_date_line():
    longitudes = (179.6, 179.8, -180, -179.8, -179.6)
    walk = [shot(f"1{n}:00", 12, (-16.8, east)) for n, east in enumerate(longitudes)]
    assert grouped(*walk) == [[0, 1, 2, 3, 4]]


@pytest.mark.parametrize(
    ("times", "camera"),
    [
        (["12:00"] * 4, "Canon"),
        ([f"2000-01-01 00:0{n}" for n in range(4)], "Canon"),
        ([f"12:0{n}" for n in range(4)], "EPSON Perfection V600"),
        ([f"12:0{n}" for n in range(4)], ""),
    ],
)
def test_scans_and_reset_clocks_are_grouped_by_folder(times, camera):
    shots = [shot(time, camera=camera) for time in times]
    assert grouped(*shots, folders="aabb") == [[0, 1], [2, 3]]


@pytest.mark.parametrize("camera", ["Canon", ""])
def test_a_new_years_party_is_not_a_reset_clock(camera):
    shots = [shot(time, camera=camera) for time in ("2018-12-31 23:00", "2019-01-01 00:01")]
    assert grouped(*shots, folders="ab") == [[0, 1]]


TIMES = st.none() | st.integers(-(10**5), 10**5)
DEGREES = st.none() | st.floats(-1, 1)


@given(st.lists(st.builds(Capture, TIMES, TIMES, DEGREES, DEGREES, st.sampled_from(["", "a"]))))
def test_every_photo_is_in_one_group(captures):
    groups = grouped(*captures, folders=("ab" * len(captures))[: len(captures)])
    assert all(groups)
    assert sorted(photo for group in groups for photo in group) == list(range(len(captures)))


def pooled(*rows, min_score=0.3, **more):
    result = pool(np.array(rows, float), [range(len(rows))], min_score, **more)
    return result.events[0], result.labels.tolist()


HIT, HINT, BLANK = (0.8, 0), (0.1, 0), (0, 0)


def test_a_few_hits_and_many_hints_label_a_group():
    assert pooled(HIT, HIT, *[HINT] * 18) == (0, [0] * 20)
    assert pooled(HIT, HIT, *[BLANK] * 18) == (NONE, [0, 0] + [NONE] * 18)
    assert pooled(*[HINT] * 20) == (NONE, [NONE] * 20)


@pytest.mark.parametrize("others", [1, 2, 19])
def test_one_stray_hit_labels_only_itself(others):
    assert pooled((1, 0), *[HINT] * others) == (NONE, [0] + [NONE] * others)
    assert pooled(HIT) == (0, [0])


def test_a_photo_keeps_another_event_only_if_it_is_clear():
    assert pooled(HIT, HIT, (0, 0.9), (0, 0.35), HIT) == (0, [0, 0, 1, 0, 0])


def test_the_least_score_holds_for_a_group():
    assert pooled(HIT, HIT, HINT, min_score=0.9) == (NONE, [NONE] * 3)
    assert pooled(HINT, HINT, BLANK, min_score=0.1) == (0, [0] * 3)


def test_without_reject_the_background_competes():
    event, background = (0.9, 0.1), (0.2, 0.8)
    assert pooled(event, (0.45, 0.55), min_score=0) == (0, [0, 1])
    assert pooled(event, event, background, min_score=0, background=1) == (0, [0, 0, 0])
    assert pooled(event, background, background, min_score=0, background=1) == (NONE, [0, 1, 1])


def row(path, score):
    label = "theme_park" if score >= 0.3 else None
    return eventrec.Prediction(Path(path), label, score, {"theme_park": score, "other": 0.0})


def test_rows_keep_their_order_and_their_errors():
    broken = eventrec.Prediction(Path("a/3.jpg"), error="damaged")
    rows = [row("a/0.jpg", 0.0), row("b/1.jpg", 0.0), row("a/2.jpg", 0.5), broken]
    rows.append(row("a/4.jpg", 1.0))
    by_folder = eventrec.photos_by_folder(rows)
    assert by_folder == [row("a/0.jpg", 0.75), *rows[1:]]
    captures = [shot("01:00"), shot("12:00"), shot("12:01"), shot("12:02"), shot("12:03")]
    by_occasion = eventrec.by_occasion(iter(rows), captures=captures)
    assert by_occasion == [rows[0], row("b/1.jpg", 0.75), *rows[2:]]
    assert eventrec.by_occasion([broken]) == [broken]
    assert eventrec.occasions([broken]) == eventrec.by_occasion([]) == []
    assert [album.error for album in eventrec.by_folder([broken])] == [
        "none of its photos can be read"
    ]


def test_a_raw_file_and_its_jpeg_are_one_hit():
    rows = [row("a.jpg", 0.9), row("a.NEF", 0.9), row("b.jpg", 0.0)]
    assert eventrec.photos_by_folder(rows) == rows
    assert eventrec.photos_by_folder([*rows, row("c.nef", 0.9)])[2].label == "theme_park"


@pytest.mark.parametrize(
    ("start", "hours", "dates"),
    [
        ("2019-05-14 20:00", 7, "14 May 2019"),
        ("2019-05-14 01:00", 1, "14 May 2019"),
        ("2019-05-14 20:00", 20, "14 to 15 May 2019"),
        ("2019-05-31 20:00", 20, "31 May to 1 June 2019"),
        ("1965-12-31 20:00", 20, "31 December 1965 to 1 January 1966"),
    ],
)
def test_an_occasions_name(start, hours, dates):
    captures = [Capture(shot(start).local + 3600 * hour) for hour in range(hours + 1)]
    rows = [row(f"{number}.jpg", 0.9) for number in range(len(captures))]
    (occasion,) = eventrec.occasions(rows, captures=captures)
    assert occasion.name == f"Theme park, {dates}"


def test_a_name_does_not_repeat_its_folder():
    (occasion,) = eventrec.occasions([row("Theme Park/a.jpg", 0.9)])
    assert (occasion.name, occasion.event) == ("Theme Park", "theme_park")


def records(done):
    return [json.loads(line) for line in done.out.splitlines()]


def test_an_album_gets_one_event(cli, colours):
    albums = {"a": "red red blue white", "a/b": "blue", "c": "red white white white"}
    for album, shades in albums.items():
        for number, shade in enumerate(shades.split()):
            painted(f"p/{album}/{number}.png", shade)
    rows = records(cli("predict", "p", *colours, "--by-folder", "--format", "jsonl"))
    assert {r["path"]: r["label"] for r in rows} == {"p/a": "red", "p/a/b": "blue", "p/c": None}
    first = records(cli("predict", "p/a/0.png", *colours, "--format", "jsonl"))[0]
    assert rows[0]["scores"] == pytest.approx(first["scores"], abs=1e-4)


@pytest.fixture
def two_days():
    for day, shades in {14: "white red red blue", 15: "white lime white"}.items():
        for number, shade in enumerate(shades.split()):
            painted(f"p/IMG_201905{day}_15{number}000.png", shade)


def test_predict_by_occasion(cli, colours, labels_of, two_days):
    second_day = [None, "lime", None]
    assert labels_of("p", *colours) == [None, "red", "red", "blue", *second_day]
    assert labels_of("p", *colours, "--by-occasion") == ["red", "red", "red", "blue", *second_day]
    assert labels_of("p", *colours, "--by-occasion", "--min-score", 1) == [None] * 7
    assert all(labels_of("p", *colours, "--by-occasion", "--no-reject"))
    for flags in (["--by-folder"], ["--raw"], ["--output", "entry.zip"]):
        assert "Error" in cli("predict", "p", *colours, "--by-occasion", *flags, code=2).err


def test_the_list_of_occasions(cli, colours, two_days):
    painted("p/=[b]old/a.png", "blue")
    Path("p/broken.jpg").write_text("no photo")
    done = cli("occasions", "p", *colours, "--format", "jsonl")
    party, day, old = records(done)
    assert party.pop("score") > 0.9
    assert party == {
        "name": "Red, 14 May 2019",
        "start": "2019-05-14T15:00:00",
        "end": "2019-05-14T15:30:00",
        "size": 4,
        "event": "red",
        "cover": "p/IMG_20190514_151000.png",
        "photos": [f"p/IMG_20190514_15{number}000.png" for number in range(4)],
    }
    assert (day["name"], day["event"], day["score"]) == ("15 May 2019", None, None)
    assert (old["name"], old["start"]) == ("Blue, =[b]old", None)
    assert "8 photos in 3 occasions" in done.err
    assert "1 unreadable file" in done.err

    assert "Blue, =[b]old" in cli("occasions", "p", *colours).out
    listed = cli("occasions", "p", *colours, "--format", "csv", "--min-score", 1).out
    names = [line["name"] for line in csv.DictReader(io.StringIO(listed))]
    assert names == ["14 May 2019", "15 May 2019", "'=[b]old"]
