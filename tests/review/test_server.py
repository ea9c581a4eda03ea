"""The review's server, through the real command line and HTTP."""

import io
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import torch
from PIL import Image

import eventrec
from eventrec.library.index import VectorIndex
from eventrec.review import scorer
from helpers import AWKWARD, EVENTREC, dng, paint, shaded, tagged, wait_for

TOY = ("--backbone", "toy-colours")


def by_name(server, query="view=all", **more):
    ids = server.get(f"api/list?{query}")["ids"]
    return {photo["name"]: photo for photo in server.post("api/photos", {"ids": ids, **more})}


def say(server, kind, event=None, **chosen):
    return server.post("api/answers", {"answers": [{"kind": kind, "event": event, **chosen}]})


def test_only_the_holder_of_the_address_gets_in(review, cli):
    shaded("p/a.jpg"), shaded("private/b.jpg")
    cli("scan", "private", *TOY)
    server = review("p", *TOY)
    server.settle()
    (photo,) = server.get("api/list")["ids"]
    listening = [c.laddr.ip for c in psutil.Process(server.process.pid).net_connections()]
    assert set(listening) == {"127.0.0.1"}

    status, _, headers = server.fetch(server.url)
    assert status == 200 and "default-src 'self'" in headers["Content-Security-Policy"]
    for path in ("/", "/?token=", "/?token=%C3%A9", "/api/state", f"/x/photos/{photo}/large"):
        assert server.fetch(server.origin + path)[0] == 403
    port, change = server.origin.rpartition(":")[2], b'{"do": "add", "name": "x"}'
    foreign = [{"Host": f"photos.example:{port}"}, {"Host": "localhost.example"}]
    foreign += [{"Origin": name} for name in ("http://example.org", "null", "http://127.0.0.1:1")]
    for headers in foreign:
        assert server.fetch(server.base + "api/state", **headers)[0] == 403
        assert server.fetch(server.base + "api/events", change, **headers)[0] == 403
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert server.fetch(server.base + "api/state", **tunnel)[0] == 200
    assert server.get("api/state")["events"] == []

    outside = (photo - 1, 10**30, "..%2Fprivate%2Fb.jpg")  # the first is in the library
    paths = [f"photos/{each}/large" for each in outside] + ["../app.py", "%2e%2e/app.py", "p/a.jpg"]
    assert {server.fetch(server.base + path)[0] for path in paths} == {404}
    server.post("api/answers", {"answers": [{"kind": "none", "photos": [photo - 1]}]}, status=404)
    server.post("api/paths", {"photos": [photo - 1]}, status=404)
    assert server.post("api/photos", {"ids": [photo - 1]})[0]["path"] == ""
    assert server.get("api/list?view=search&text=private/b.jpg")["ids"] == [photo]
    for body in (b"{", b'{"answers": [{"kind": "is"}, 3]}', b"\xff"):
        assert "malformed" in server.post("api/answers", body, status=400)["error"]
    server.get("api/list?view=similar&photo=x", status=400)


def test_every_format_has_a_picture_and_a_missing_file_has_none(review):
    for name in ("a.heic", "b.tif", "c.webp", os.fsdecode(b"caf\xe9.png")):
        shaded(f"elsewhere/{name}")
    Path("p").mkdir(), Path("p/link").symlink_to("../elsewhere")
    dng("p/d.dng", Image.new("RGB", (800, 600), "red")), Path("p/broken.jpg").write_text("no")
    server = review("p", *TOY)
    assert server.settle()["scan"]["skipped"] == 1
    photos = {name: photo["id"] for name, photo in by_name(server).items()}
    assert len(photos) == 6

    def picture(name, **headers):
        return server.fetch(f"{server.base}photos/{photos[name]}/thumbnail", **headers)

    for name in photos.keys() - {"broken.jpg"}:
        assert Image.open(io.BytesIO(picture(name)[1])).getpixel((9, 9))[0] > 200
    unchanged = {"If-None-Match": picture("b.tif")[2]["ETag"]}
    assert picture("broken.jpg")[0] == 422 and picture("b.tif", **unchanged)[0] == 304
    Path("elsewhere/b.tif").unlink(), shaded("elsewhere/c.webp", "blue")
    assert picture("b.tif", **unchanged)[0] == picture("c.webp")[0] == 404
    assert by_name(server)["b.tif"]["missing"]


def test_lists_answers_and_events_agree_with_the_command_line(review, cli):
    for hour, colour in enumerate(["red", "red", "white"]):
        shaded(f"p/IMG_20190514_1{hour}0000.png", colour)
    shaded("p/IMG_20200101_230000.png", "blue"), shaded("p/scan.png", "lime")
    server = review("p", *TOY, "--labels", "red,blue")
    assert [event["found"] for event in server.settle()["events"]] == [2, 1]
    months = [(each["month"], each["count"]) for each in server.get("api/dates")]
    assert months == [("2020-01", 1), ("2019-05", 3), ("undated", 1)]
    assert list(by_name(server, "view=month&month=undated")) == ["scan.png"]
    names = [each["name"] for each in server.get("api/occasions")]
    assert names == ["Blue, 1 January 2020", "Red, 14 May 2019", "p"]
    assert next(iter(by_name(server, "view=search&text=lime"))) == "scan.png"
    lime = by_name(server, "view=none")["scan.png"]["id"]
    upload = Path("p/scan.png").read_bytes()
    assert server.post("api/search?name=x.png", upload)["ids"][0] == lime
    assert server.get(f"api/list?view=similar&photo={lime}")["ids"][0] == lime
    assert "x.jpg can't be" in server.post("api/search?name=x.jpg", b"no", status=400)["error"]

    party = server.get("api/occasions")[1]["id"]
    given = say(server, "is", AWKWARD[0], occasions=[party])
    assert given["photos"] == 3 and cli("labels", "export").out.count(AWKWARD[0]) == 3
    assert len(server.get("api/list?unchecked=1")["ids"]) == 2
    assert len(server.get("api/occasions?unchecked=1")) == 2
    assert "3 photos" in server.post("api/events", {"do": "drop", "name": AWKWARD[0]}, 400)["error"]
    merged = server.post("api/events", {"do": "rename", "name": AWKWARD[0], "to": "Red"})
    assert [(e["name"], e["yes"]) for e in server.settle()["events"]] == [("red", 3), ("blue", 0)]
    server.post("api/undo", {"action": merged["action"], "undone": True})
    cli("labels", "undo", given["action"])
    assert server.settle()["checked"] == 0 and server.get("api/history")[1]["undone"]

    server.post("api/events", {"do": "add", "name": "lawn", "descriptions": ["lime"]})
    assert by_name(server, "view=event&event=lawn")["scan.png"]["guess"] == "lawn"
    say(server, "not", "lawn", photos=[lime])
    assert "scan.png" not in by_name(server, "view=event&event=lawn")
    assert lime not in [q["id"] for q in server.get("api/questions?event=lawn")["questions"]]
    server.post("api/events", {"do": "drop", "name": "lawn"})
    server.get("api/list?view=event&event=lawn", status=404)
    server.post("api/events", {"do": "add", "name": "Non-Class"}, status=400)


def test_keywords_are_written_only_as_previewed_and_the_model_is_saved(review):
    shaded("p/a.png"), shaded("p/b.png"), shaded("p/c.png", "blue")
    server = review("p", *TOY, "--labels", "red,blue")
    server.settle()
    photos = {name: photo["id"] for name, photo in by_name(server).items()}
    stale = server.post("api/keywords/preview", {"parent": "Events"})
    assert stale["counts"]["create"] == 3 and tagged() == {}
    say(server, "is", "red", photos=[photos["a.png"]])
    server.post("api/keywords/write", {"plan": stale["plan"]}, status=409)
    for guesses, wanted in ((False, ["a.png"]), (True, ["a.png", "b.png", "c.png"])):
        preview = server.post("api/keywords/preview", {"guesses": guesses})
        assert server.post("api/keywords/write", {"plan": preview["plan"]}) == preview
        assert list(tagged()) == wanted
    model = eventrec.load(server.post("api/model")["folder"])
    shown = by_name(server)["c.png"]
    assert model.predict("p/c.png")[0].score == pytest.approx(shown["score"], abs=0.01)
    assert len(model.fingerprints) == 1
    assert b"a.png,red" in server.fetch(server.base + "api/answers.csv")[1]


def test_a_given_model_keeps_what_it_knew_when_answers_come(review, cli):
    for folder, colour in {"set/c1": "red", "set/c2": "blue", "p": "white"}.items():
        paint(folder, colour, 20)
    paint("p", "gray", 20), cli("run", "set", *TOY, "--archive", "p", "--out", "o")
    paint("p", "red", 10), paint("p", "blue", 10)
    server = review("p", "--model", "o")
    assert [event["found"] for event in server.settle()["events"]] == [10, 10]
    say(server, "is", "c1", photos=[by_name(server)["red0.png"]["id"]])
    assert [event["found"] for event in server.settle()["events"]] == [10, 10]
    quality = wait_for(lambda: server.get("api/state")["events"][0]["quality"], pause=0.1)
    assert quality["answers"] == 1


def test_a_model_whose_vectors_depend_on_its_fit_can_be_reviewed(review, data):
    recipe = eventrec.make_recipe(backbone="toy", encoder="vlad", settings={"vlad.centres": 4})
    eventrec.fit(data, recipe, archive=data / "val").save("m.eventrec")
    server = review(data / "val", "--model", "m.eventrec")
    assert all(event["found"] is not None for event in server.settle()["events"])
    assert server.get("api/proposals") == []


def test_an_answer_outlasts_a_kill_and_the_scan_ends_with_the_server(review, cli):
    paint("p", "red", 3)
    server = review("p", *TOY)
    (scan,) = psutil.Process(server.process.pid).children()
    say(server, "is", "party", photos=wait_for(lambda: server.get("api/list")["ids"])[:1])
    server.process.kill(), server.process.wait()
    wait_for(lambda: not scan.is_running() or scan.status() == psutil.STATUS_ZOMBIE)
    assert ",party," in cli("labels", "export").out


def test_mistakes_end_it_with_one_sentence(cli):
    shaded("p/a.png")
    assert "does not exist" in cli("review", "q", code=1).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another" in cli("review", "p", "--port", taken.getsockname()[1], code=1).err
    shutil.copy("p/a.png", "m.eventrec")
    for flags, status in ((["--recipe", "nope"], 2), (["--model", "m.eventrec"], 1)):
        command = [*EVENTREC, "review", "p", "--no-browser", "--port", "0", *flags]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.returncode == status and "Traceback" not in done.stderr


def test_the_server_starts_without_torch():
    code = "import sys, eventrec.review.serve; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_likeliest_photos_are_scored_first_and_then_all(monkeypatch):
    for name, value in {"FIRST": 10, "FIRST_OF_A_NEW_EVENT": 8, "STEP": 7}.items():
        monkeypatch.setattr(scorer, name, value)
    for colour, count in {"red": 6, "white": 40, "blue": 6}.items():
        paint("p", colour, count)
    recipe, paths = eventrec.make_recipe(backbone="toy-colours"), sorted(Path("p").iterdir())
    first, second = (eventrec.zero_shot(names, recipe) for names in ("red", "blue,red"))
    index = VectorIndex()
    index.add([*range(52)], torch.stack([p.vector for p in first.pipeline.encode(paths, "")]))
    keeper, wanted = scorer.Scorer(index), scorer.score_rows(second, index, torch.arange(52))
    keeper.start(first, {"red": []})
    keeper.start(second, {"blue": [], "red": []})
    assert not keeper.finished and ((keeper.analysis.scores > 0.3) == (wanted > 0.3)).all()
    while not keeper.finished:
        keeper.step()
    assert keeper.analysis.scores == pytest.approx(wanted, abs=1e-5) and (wanted > 0.3).sum() == 12
