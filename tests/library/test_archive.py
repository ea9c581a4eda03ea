"""Work on an archive: raw files, reruns, a kill, and Ray."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image, ImageOps

import eventrec
from eventrec import files
from eventrec.files import atomic
from eventrec.photos.decode import BrokenPhoto
from helpers import EVENTREC, clouds, dng, many, painted, wait_for


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_raw_file_gives_its_preview_upright(orientation):
    preview = clouds(0, (400, 300))
    found = eventrec.decode(dng("a.DNG", preview, orientation))
    preview.getexif()[274] = orientation
    assert np.array_equal(found, ImageOps.exif_transpose(preview))


def test_raw_files_without_a_fit_preview():
    assert eventrec.decode(dng("a.dng", Image.new("RGB", (160, 120)), 6)).size == (300, 400)
    assert eventrec.decode(painted("b.jpg").rename("b.nef")).size == (48, 32)
    for size in (0, 300, 5000):
        Path("c.cr2").write_bytes(Path("a.dng").read_bytes()[:size])
        with pytest.raises(BrokenPhoto):
            eventrec.decode("c.cr2")


def test_a_rerun_opens_no_photo(cli, colours, monkeypatch):
    painted("p/a.jpg"), painted("p/b.jpg", "blue")
    jobs = [("predict", "p", *colours), ("tag", "p", *colours), ("duplicates", "p")]
    jobs.append(("extract", "p", "--backbone", "toy-colours", "--force"))
    for job in jobs:
        cli(*job)
    opened = []
    monkeypatch.setattr(files, "open", lambda p, *a: opened.append(Path(p)) or open(p, *a), False)  # noqa: SIM115
    for job in jobs:
        cli(*job)
    suffixes = {path.suffix for path in opened}
    assert not {".jpg", ".xmp"} & suffixes
    painted("p/a.jpg", "lime"), cli(*jobs[1])
    assert {".jpg", ".xmp"} <= {path.suffix for path in opened}  # so opening a file is noticed


def test_a_killed_job_resumes(cli, model_file):
    many(600)
    job = ["predict", "p", "--model", str(model_file), "--output"]
    child = subprocess.Popen([*EVENTREC, *job, "o/resumed.jsonl"], stderr=subprocess.DEVNULL)
    wait_for(lambda: any(path.stat().st_size for path in Path("o").glob(".*")))
    child.kill(), child.wait()
    assert not Path("o/resumed.jsonl").exists()
    (partial,) = Path("o").iterdir()
    finished = partial.read_bytes().count(b"\n")
    summary = cli(*job, "o/resumed.jsonl").err
    ran_again = re.search(r"600 photos in .* the network ran on (\d+|none)\.", summary)[1]
    assert finished > 0
    assert ran_again == "none" or int(ran_again) <= 600 - finished
    assert os.listdir("o") == ["resumed.jsonl"]
    cli(*job, "unbroken.jsonl", "--no-cache")
    assert_same("o/resumed.jsonl", "unbroken.jsonl")


def test_a_running_jobs_partial_file_is_left_alone():
    with atomic(Path("o/a")) as partial:
        partial.write_text("a")
        subprocess.run([*EVENTREC, "cache", "limit", "1GB"], env={"EVENTREC_CACHE_DIR": "o"})
    assert {"a", "limit"} <= set(os.listdir("o"))


def assert_same(*files):
    a, b = ([json.loads(line) for line in Path(file).read_text().splitlines()] for file in files)
    assert [(row["path"], row.get("error")) for row in a] == [
        (r["path"], r.get("error")) for r in b
    ]
    for one, other in zip(a, b, strict=True):
        assert one.get("scores") == pytest.approx(other.get("scores"), abs=1e-4)


def test_a_local_ray_gives_the_same_scores_and_fills_the_cache(cli, data, model_file):
    (data / "val/broken.jpg").write_text("no")
    clouds(0, (400, 300)).save(data / "val/phone.heic", thumbnails=[200])
    job = ["predict", str(data), "--model", str(model_file), "--output"]
    child, started = psutil.Popen([*EVENTREC, *job, "ray.jsonl", "--ray"]), set()
    while child.poll() is None:
        for process in psutil.process_iter(["cmdline"]):
            started.update(Path(word).name for word in process.info["cmdline"] or ())
        time.sleep(0.2)
    assert child.returncode == 0
    assert "raylet" in started and "dashboard.py" not in started  # which would call out
    assert "ran on none" in cli(*job, "cached.jsonl").err
    cli(*job, "local.jsonl", "--no-cache")
    assert_same("ray.jsonl", "local.jsonl")


def test_an_address_with_no_cluster_is_refused(cli, example, model_file):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        done = cli("predict", example, "--model", model_file, "--ray", address, code=1)
    assert "Connection refused" in done.err


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """Two nodes on loopback, started as the manual says."""
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", os.urandom(16).hex())
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    start = [Path(sys.executable).with_name("ray"), "start", "--block", "--num-cpus=1"]
    start += ["--disable-usage-stats", "--object-store-memory=200000000"]
    roles = (
        ["--head", f"--port={port}", "--include-dashboard=false", "--node-ip-address=127.0.0.2"],
        [f"--address=127.0.0.2:{port}", "--node-ip-address=127.0.0.3"],
    )
    nodes, scratch = [], tempfile.mkdtemp()  # a short path, for its sockets
    monkeypatch.setenv("RAY_TMPDIR", scratch)
    try:
        for role in roles:
            with (log := tmp_path / "ray.log").open("w") as file:
                nodes.append(psutil.Popen(start + role, stdout=file, stderr=file))
            wait_for(lambda: "block forever" in log.read_text())
        yield f"127.0.0.2:{port}", nodes
    finally:
        for process in [p for node in nodes for p in (*node.children(recursive=True), node)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        shutil.rmtree(scratch, ignore_errors=True)


def test_a_cluster_gives_the_same_scores_when_a_worker_is_killed(cli, model_file, cluster):
    many(900)
    (address, nodes), job = cluster, ["predict", "p", "--model", str(model_file), "--output"]
    child = subprocess.Popen(
        [*EVENTREC, *job, "o/ray.jsonl", "--ray", address], stdout=subprocess.PIPE
    )

    def busy():  # from the start, since the workers may be done when the first rows are written
        family = {process for node in nodes for process in node.children(recursive=True)}
        titles = {p: "".join(p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"])}
        return [p for p, title in titles.items() if p in family and "ray::FlatMap" in title]

    wait_for(busy)[0].send_signal(signal.SIGKILL)
    assert child.communicate(timeout=120)[0] == b"" and child.returncode == 0
    cli(*job, "local.jsonl", "--no-cache")
    assert_same("o/ray.jsonl", "local.jsonl")
