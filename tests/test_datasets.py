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
