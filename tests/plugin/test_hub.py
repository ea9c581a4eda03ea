"""Files from the Hugging Face hub, through its real client and a hub on loopback."""

import hashlib
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
import safetensors.torch
import torch
import toy_backbone
from huggingface_hub import constants

from eventrec import EventrecError, registry
from eventrec.files import sha256
from eventrec.inference.weights import find_weights
from eventrec.plugin import Published, hub_file
from eventrec.plugin.weights import store
from eventrec_vlm.repository import Repository

NAME, WEIGHTS = "owner/toy", "model.safetensors"
OLD, NEW = (safetensors.torch.save({"w": torch.full((2,), value)}) for value in (1.0, 2.0))
TOKENIZER = {"tokenizer.json": b"words", "tokenizer_config.json": b"{}"}


def digest(body):
    return hashlib.sha256(body).hexdigest()


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """`upload` makes a commit on main with these files changed, and returns its name."""
    commits, requests = {}, []

    def upload(files):
        before = commits[list(commits)[-1]] if commits else {}
        commit = str(len(commits) + 1) * 40
        commits[commit] = before | files
        return commit

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            revision, name = self.path.split("/")[-2:]
            commit = list(commits)[-1] if revision == "main" else revision
            body = commits.get(commit, {}).get(name)
            if body is None:
                self.send_response(404)
                self.send_header("X-Error-Code", "EntryNotFound")
            else:
                self.send_response(200)
                self.send_header("X-Repo-Commit", commit)
                self.send_header("ETag", digest(body))
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            return body or b""

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", constants.DEFAULT_ETAG_TIMEOUT)
        huggingface_hub.close_session()  # so that the next one reads no_proxy
        yield SimpleNamespace(upload=upload, requests=requests)
        server.shutdown()


def record_of(body, **fields):
    address, preprocessing = f"https://huggingface.co/{NAME}", toy_backbone.Toy().preprocessing
    return Published(address, "MIT", preprocessing, sha256=digest(body), **fields)


def another_program_fetches(name):
    huggingface_hub.hf_hub_download(NAME, name)


def test_other_weights_than_the_records_are_refused(hub):
    hub.upload({WEIGHTS: NEW})
    with pytest.raises(EventrecError, match="not the published file"):
        store.fetch("toy", record_of(OLD), sha256)


@pytest.mark.parametrize("setting", ["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"])
def test_a_timeout_that_means_never_does_not_stop_a_download(setting, hub, monkeypatch):
    monkeypatch.setattr(constants, setting, 10**9)
    hub.upload({WEIGHTS: OLD})
    assert hub_file(NAME).read_bytes() == OLD
    assert getattr(constants, setting) == 10**9


def test_a_later_upload_changes_nothing(hub):
    record = record_of(OLD, revision=hub.upload({WEIGHTS: OLD}))
    hub.upload({WEIGHTS: NEW})
    another_program_fetches(WEIGHTS)
    assert not store.on_disk(record)
    assert store.fetch("toy", record, sha256).path.read_bytes() == OLD
    hub.requests.clear()
    assert store.on_disk(record)
    assert store.fetch("toy", record, sha256).sha256 == digest(OLD)
    assert not hub.requests


def test_a_damaged_file_is_named_and_once_deleted_is_fetched_again(hub):
    record = record_of(OLD, revision=hub.upload({WEIGHTS: OLD}))
    blob = store.fetch("toy", record, sha256).path.resolve()
    blob.write_bytes(NEW)
    with pytest.raises(EventrecError) as refusal:
        store.fetch("toy", record, sha256)
    assert f"delete {blob} " in str(refusal.value)
    blob.unlink()
    assert store.fetch("toy", record, sha256).sha256 == digest(OLD)


def test_the_same_files_from_another_commit_need_no_network(hub):
    hub.upload({WEIGHTS: OLD, **TOKENIZER})
    for name in (WEIGHTS, *TOKENIZER):
        another_program_fetches(name)
    record = record_of(OLD, revision=hub.upload({"README.md": b"new"}))
    repository = Repository.pinned(record, "siglip", {n: digest(b) for n, b in TOKENIZER.items()})
    hub.requests.clear()
    assert store.on_disk(record)
    assert store.fetch("toy", record, sha256).path.parent == repository.tokenizer_folder()
    assert not hub.requests


@pytest.mark.parametrize("cached", TOKENIZER)
def test_a_tokenizers_files_are_the_pinned_ones_and_in_one_folder(cached, hub):
    record = record_of(OLD, revision=hub.upload(TOKENIZER))
    hub.upload({"tokenizer.json": b"other words"})
    another_program_fetches(cached)
    repository = Repository.pinned(record, "siglip", {n: digest(b) for n, b in TOKENIZER.items()})
    folder = repository.tokenizer_folder()
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == TOKENIZER


def test_an_unpinned_repository_stays_at_its_commit_while_that_has_the_files(hub):
    hub.upload({WEIGHTS: OLD, **TOKENIZER})
    hub_file(NAME)
    hub.upload({WEIGHTS: NEW, "tokenizer.json": b"other words", "added.json": b"{}"})
    assert hub_file(NAME, "tokenizer.json").read_bytes() == b"words"
    assert hub_file(NAME).read_bytes() == OLD
    assert hub_file(NAME, "added.json").read_bytes() == b"{}"


def test_the_weights_that_a_model_was_fitted_with_are_found_after_an_upload(hub, monkeypatch):
    monkeypatch.setattr(toy_backbone.Toy, "weights", lambda _: hub_file(NAME))
    hub.upload({WEIGHTS: OLD})
    hub_file(NAME)
    hub.upload({WEIGHTS: NEW})
    another_program_fetches(WEIGHTS)
    for fitted_with, body in ((None, NEW), (digest(OLD), OLD)):
        file = find_weights("toy", toy_backbone.Toy(), fitted_sha256=fitted_with)
        assert (file.sha256, file.path.read_bytes()) == (digest(body), body)


@pytest.mark.parametrize("name", ["siglip2", "siglip2-large", "clip-b32", "vgg16-imagenet"])
def test_built_in_records_are_pinned(name):
    record = registry().find("backbone", name).component.weights
    assert (len(record.sha256), len(record.revision)) == (64, 40)


@pytest.mark.parametrize("has_weights", [False, True])
def test_the_printed_remedy_is_enough_without_a_network(has_weights, hub, monkeypatch):
    files = {WEIGHTS: OLD, **TOKENIZER}
    record = record_of(OLD, revision=hub.upload(files), other_files=tuple(TOKENIZER))
    repository = Repository.pinned(record, "siglip", {n: digest(b) for n, b in TOKENIZER.items()})

    def job():
        return store.fetch("toy", record, sha256), repository.tokenizer_folder()

    if has_weights:
        store.fetch("toy", record, sha256)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(EventrecError) as refusal:
        job()
    remedy = re.search(r"get (.*) from (\S+) into the folder (.*)\.$", str(refusal.value))
    names, folder = remedy[1].split(", "), Path(remedy[3])
    assert remedy[2] == f"https://huggingface.co/{NAME}/tree/{record.revision}"
    assert (WEIGHTS in names) != has_weights
    folder.mkdir(parents=True)
    for name in names:
        (folder / name).write_bytes(files[name])
    weights, tokenizer = job()
    assert (weights.sha256, weights.origin, tokenizer) == (digest(OLD), None, folder)
    assert store.on_disk(record)
    (folder / "tokenizer.json").write_bytes(b"<html>")
    with pytest.raises(EventrecError, match="not the published file"):
        job()
