import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import hypothesis
import pytest

import eventrec
from eventrec.cli.app import main
from eventrec.photos.example import draw_example
from helpers import pretend_cpu

SITE = Path(__file__).parent / "site"
SHARED = Path(__file__).parents[2] / "shared"

sys.path.insert(0, str(SITE))
os.environ["PYTHONPATH"] = str(SITE)
os.environ["EVENTREC_ENGINE"] = "torch"  # converting takes a second; test_engines.py covers it
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """Each test has its own cache, library and working folder."""
    monkeypatch.setenv("EVENTREC_LIBRARY", str(tmp_path / ".library.sqlite"))
    monkeypatch.setenv("EVENTREC_CACHE_DIR", str(tmp_path / ".cache"))
    monkeypatch.setenv("EVENTREC_WEIGHTS_DIR", str(tmp_path / ".weights"))
    monkeypatch.delenv("EVENTREC_WEIGHTS_MIRROR", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the reference files in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The built-in example. Tests that change it use `data`."""
    folder = tmp_path_factory.mktemp("example")
    draw_example(folder)
    return folder


@pytest.fixture
def data(example, tmp_path):
    return Path(shutil.copytree(example, tmp_path / "data"))


@pytest.fixture(scope="session")
def model_file(example, tmp_path_factory):
    """Fisher vectors fused with a global layer."""
    recipe = eventrec.make_recipe(
        backbone="toy", tap=["local", "global"], encoder="fisher", settings={"fisher.gaussians": 8}
    )
    path = tmp_path_factory.mktemp("model") / "model.eventrec"
    eventrec.fit(example, recipe, precision="float32", cache=False).save(path)
    return path


@pytest.fixture
def colours():
    """The flags that label a photo red, lime or blue, by its colour."""
    return ("--backbone", "toy-colours", "--labels", "red,lime,blue")


@pytest.fixture
def batches(monkeypatch):
    """The shapes that the toy network runs on during the test."""
    import toy_backbone

    pretend_cpu(monkeypatch, avx512_bf16=False)  # and so no probes
    toy_backbone.batches.clear()
    return toy_backbone.batches


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""

    def call(*arguments, code=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert stop.value.code == code, err
        return SimpleNamespace(out=out, err=err)

    return call


@pytest.fixture
def new_process():
    """Run the command line in a process of its own."""

    def call(*arguments, python=(), **environment):
        command = [sys.executable, *python, "-m", "eventrec", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
        assert done.returncode == 0, done.stderr
        return done

    return call


@pytest.fixture
def server(monkeypatch):
    """Serves `files` on loopback. `change` alters a body after its length has been announced."""
    state = SimpleNamespace(files={}, requests=[], change=lambda body: body)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            whole = state.files.get(self.path)
            if whole is None or (body := state.change(whole)) is None:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", str(len(whole)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        state.url = f"http://127.0.0.1:{running.server_port}"
        yield state
        running.shutdown()


@pytest.fixture
def labels_of(cli):
    def predict(*arguments):
        lines = cli("predict", *arguments, "--format", "jsonl").out.splitlines()
        return [json.loads(line)["label"] for line in lines]

    return predict
