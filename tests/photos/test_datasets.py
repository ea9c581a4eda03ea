"""`--dataset wider-face`, against a server on loopback."""

import hashlib
import io
import json
import zipfile
from pathlib import Path

import pytest

from eventrec.photos import datasets

RUN = ("run", "--dataset", "wider-face", "--backbone", "toy")


@pytest.fixture
def hub(server, example, monkeypatch):
    """Serves the example in WIDER FACE's layout."""
    for split in ("train", "val"):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for path in example.glob(f"{split}/*/*.jpg"):
                archive.write(path, f"WIDER_{split}/images/0--{path.parent.name}/{path.name}")
        body = buffer.getvalue()
        server.files[f"/datasets/CUHK-CSE/wider_face/resolve/main/data/WIDER_{split}.zip"] = body
        monkeypatch.setitem(datasets.WIDER_FACE, split, hashlib.sha256(body).hexdigest())
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    return server


def test_it_is_downloaded_once(cli, hub):
    cli(*RUN, "--out", "out")
    cli(*RUN)
    assert len(hub.requests) == 2
    assert "0--parade" in json.loads(Path("out/metrics.json").read_text())["per_class"]
    assert [path.name for path in Path(".cache/datasets").iterdir()] == ["wider-face"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda body: body[::-1], "SHA-256"),
        (lambda body: body[:5000], "cut"),
        (lambda _: None, "Not Found"),
    ],
)
def test_a_bad_download_leaves_nothing_and_can_be_tried_again(change, message, cli, hub):
    hub.change = change
    assert message in cli(*RUN, code=1).err
    assert not [path for path in Path(".cache").rglob("*") if path.is_file()]
    hub.change = lambda body: body
    cli(*RUN)


def serve(hub, monkeypatch, change):
    address = next(iter(hub.files))
    with zipfile.ZipFile(buffer := io.BytesIO(hub.files[address]), "a") as archive:
        change(archive)
    hub.files[address] = buffer.getvalue()
    monkeypatch.setitem(datasets.WIDER_FACE, "train", hashlib.sha256(buffer.getvalue()).hexdigest())


def test_an_archive_cant_write_outside_its_folder(cli, hub, monkeypatch, tmp_path):
    names = ("../../../../escaped", f"{tmp_path}/escaped", "../escaped")
    serve(hub, monkeypatch, lambda archive: [archive.writestr(name, "x") for name in names])
    cli(*RUN)
    assert not list(tmp_path.rglob("escaped"))


def test_an_archive_that_unpacks_past_the_limit_is_refused(cli, hub, monkeypatch):
    def swell(archive):
        archive.writestr("large", "x")
        archive.infolist()[-1].file_size = 10**12

    serve(hub, monkeypatch, swell)
    assert "unpacked, is over the limit" in cli(*RUN, code=1).err
