"""`--dataset wider-face`, against a server on loopback."""

import hashlib
import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from eventrec.photos import datasets

RUN = ("run", "--dataset", "wider-face", "--backbone", "toy")


@pytest.fixture
def hub(example, monkeypatch):
    """Serves the example in WIDER FACE's layout. `change` alters what is sent."""
    state = SimpleNamespace(requests=[], change=lambda body: body)
    archives = {}
    for split in ("train", "val"):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for path in example.glob(f"{split}/*/*.jpg"):
                archive.write(path, f"WIDER_{split}/images/0--{path.parent.name}/{path.name}")
        url = f"/datasets/CUHK-CSE/wider_face/resolve/main/data/WIDER_{split}.zip"
        archives[url] = buffer.getvalue()
        monkeypatch.setitem(datasets.WIDER_FACE, split, hashlib.sha256(archives[url]).hexdigest())

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            if (body := state.change(archives[self.path])) is None:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", str(len(archives[self.path])))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield state
        server.shutdown()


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
