"""Full disks, interruptions, rivals, odd photos and sizes past the limits."""

import json
import os
import random
import resource
import signal
import struct
import subprocess
import sys
import unicodedata
import zlib
from functools import partial
from pathlib import Path

import pytest
from PIL import Image

import eventrec
from eventrec.model.file import FORMAT
from helpers import EVENTREC, clouds, many, painted, wait_for


def limited(*arguments, **limits):
    """The command line in a process with these resource limits."""

    def limit():
        for name, value in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (value, value))

    command = [*EVENTREC, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit)
    assert "Traceback" not in done.stderr
    return done


def listing(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("job", ["run", "predict", "extract", "tag"])
def test_a_full_disk_fails_cleanly_and_keeps_the_old_files(cli, data, model_file, job):
    arguments = {
        "run": ("--backbone", "toy", "--out", data / "o", "--force"),
        "predict": ("--model", model_file, "--output", data / "o.csv", "--force"),
        "extract": ("--model", model_file, "--output", data / "o.npz", "--force"),
        "tag": ("--model", model_file, "--no-reject"),
    }[job]
    cli(job, data, *arguments) if job != "run" else cli(job, data, *arguments, "--shots", 2)
    before = listing(data)
    done = limited(job, data, *arguments, *["--parent", "Events"] * (job == "tag"), FSIZE=500)
    cause = "disk has room" if job == "tag" else "too large"  # SQLite doesn't pass on the cause
    assert done.returncode == 1 and cause in done.stderr.splitlines()[-1]
    assert listing(data) == before


def test_a_full_disk_of_photos_stops_tagging_at_once(cli, colours, monkeypatch):
    painted("p/a.jpg"), painted("p/b.jpg", "blue")
    cli("tag", "p", *colours)
    before = listing("p")

    def no_room(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", no_room)
    error = cli("tag", "p", *colours, "--parent", "Events", code=1).err
    assert error.count("No space") == 1 and listing("p") == before


def test_a_cache_that_cant_be_written_costs_only_time(cli, example, monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("EVENTREC_CACHE_DIR", "file/cache")
    assert "without the cache" in cli("run", example, "--backbone", "toy", "--encoder", "vlad").err


def test_a_damaged_cache_is_replaced(cli, colours):
    painted("p/a.jpg")
    first = cli("predict", "p", *colours).out
    for file in Path(".cache").rglob("*.sqlite"):
        file.write_bytes(b"\xff" * 5000)
    runs = [cli("predict", "p", *colours) for _ in range(3)]
    assert [run.out for run in runs] == [first] * 3 and "ran on none" in runs[2].err


def test_ctrl_c_leaves_no_traceback_and_no_file(model_file):
    many(600)
    job = [*EVENTREC, "predict", "p", "--model", model_file, "--output", "o/all.jsonl"]
    # A shell's background job, which the tests may be, inherits an order to ignore Ctrl-C.
    hear_it = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    child = subprocess.Popen(job, stderr=subprocess.PIPE, text=True, preexec_fn=hear_it)
    wait_for(lambda: any(path.stat().st_size for path in Path("o").glob(".*")))
    child.send_signal(signal.SIGINT)
    assert "Traceback" not in child.communicate()[1]
    assert child.returncode == 130 and not os.listdir("o")


def test_two_processes_share_a_new_cache(cli, model_file):
    many(300)
    job = ["predict", "p", "--model", str(model_file)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    rivals = [subprocess.Popen([*EVENTREC, *job], **pipes) for _ in range(2)]
    results, after = [child.communicate() for child in rivals], cli(*job)
    assert "ran on none" in after.err
    for out, err in results:
        assert "without the cache" not in err
        assert [x.split()[::2] for x in out.splitlines()] == [
            x.split()[::2] for x in after.out.splitlines()
        ]


def test_every_command_takes_odd_photos_and_names(cli, data):
    odd = data / "train" / os.fsdecode(b"f\xeate")
    painted(odd / os.fsdecode(b"\xff.jpg"), format="PNG")
    for name, size in {"dot": (1, 1), "wide": (20_000, 3), "tall": (2, 9000)}.items():
        Image.new("RGB", size, "white").save(odd / f"{name}.png")
    (odd / "empty.jpg").touch()
    (odd / "cut.jpg").write_bytes((data / "val/parade/00.jpg").read_bytes()[:3000])
    (odd / "loop").symlink_to(".."), (odd / "self.jpg").symlink_to("self.jpg")
    clouds(0).save(painted(data / "train/lone/a.jpg"))
    cli("run", data, "--backbone", "toy-colours", "--backbone", "toy", "--out", "o")
    cli("compare", data / "train", "--backbone", "toy", "--encoder", "fisher", "--encoder", "vlad")
    cli("evaluate", data / "train", "--model", "o")
    for job in (
        ("tag", "--no-reject"),
        ("extract",),
        ("similar", "red"),
        ("predict", "--report", "--by-folder"),
    ):
        assert "3 unreadable files" in cli(*job, data, "--model", "o").err
    assert "3 unreadable files" in cli("duplicates", data).err
    rows = cli("predict", odd, "--model", "o", "--format", "jsonl").out.splitlines()
    sums = [sum(json.loads(row)["scores"].values()) for row in rows if "scores" in row]
    assert sums == pytest.approx([1] * 4)


def test_class_names_that_differ_in_form_are_one_and_in_case_an_error(cli, data):
    for split, form in (("train", "NFC"), ("val", "NFD")):
        (data / split / "parade").rename(data / split / unicodedata.normalize(form, "défilé"))
    assert "défilé" in cli("run", data, "--backbone", "toy").out
    painted(data / "train/Wedding/a.jpg")
    assert "differ only in case" in cli("run", data, "--backbone", "toy", code=1).err


def huge_png(path, side):
    """Black, and a few bytes a row."""

    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(99))))


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on a process's data")
def test_sizes_past_the_limits_are_refused_under_a_memory_cap(colours):
    Image.new("L", (16_320, 12_240), 90).save(painted("p/phone.jpg"))
    huge_png("p/over.png", 20_000), huge_png("p/far-over.png", 100_000)
    with open("huge", "wb") as file:
        file.truncate(21 * 10**9)
    cap = {"DATA": 2 * 10**9 + os.cpu_count() * 10**8}
    done = limited("predict", "p", *colours, **cap)
    assert done.returncode == 0 and done.stdout.count("(skipped)") == 2
    assert done.stderr.count("over the limit of 300 megapixels") == 2 and "Warn" not in done.stderr
    for flags in (("--model", "huge"), (*colours, "--weights", "huge"), ("--labels-file", "huge")):
        assert "huge is over the limit" in limited("predict", "p", *flags, **cap).stderr


def test_too_many_photos_are_refused(cli, example, monkeypatch):
    monkeypatch.setattr("eventrec.photos.find.MAX_PHOTOS", 89)
    assert "limit of 89 photos" in cli("duplicates", example, code=1).err


def mutations(data, count):
    draw = random.Random(0)
    for _ in range(count):
        changed, place = bytearray(data), draw.randrange(min(len(data), 3000))
        changed[place : place + draw.choice([0, 1, 1, 8, 10**9])] = draw.randbytes(
            draw.randrange(3)
        )
        yield bytes(changed)


def outcomes(read, contents, name):
    """How many files gave a clear error. Any other exception fails the test."""
    refused = 0
    for content in contents:
        Path(name).write_bytes(content)
        try:
            read(Path(name))
        except eventrec.EventrecError:
            refused += 1
    return refused


def test_fuzzed_model_files(model_file):
    assert outcomes(eventrec.load, mutations(model_file.read_bytes(), 300), "m") > 200


def variations(value):
    """Each copy of a JSON value that has one part changed or dropped."""
    yield from (None, -1, 10**12, "x", [], {})
    if isinstance(value, dict):
        for key, part in value.items():
            yield {k: v for k, v in value.items() if k != key}
            yield from (value | {key: other} for other in variations(part))
    elif isinstance(value, list):
        yield from (value[1:], value * 2)
        yield from ([other, *value[1:]] for part in value[:1] for other in variations(part))


def test_model_files_with_a_true_checksum_and_a_false_header(model_file, example):
    from eventrec.tensors import read_checked, write_checked

    header, tensors = read_checked(model_file, "model", FORMAT, dict)

    def files():
        for changed in variations(header):
            write_checked(Path("made"), "model", FORMAT, changed, tensors)
            yield Path("made").read_bytes()

    photo = example / "val/parade/00.jpg"
    assert outcomes(lambda path: eventrec.load(path).predict(photo), files(), "m") > 100


def test_fuzzed_recipes(model_file):
    text = (
        b'views = "single"\nclassifier = { name = "svm", C = 1 }\n[[streams]]\nbackbone = "toy"\n'
    )
    assert outcomes(eventrec.make_recipe, mutations(text, 300), "r.toml") > 200
    tables = (
        json.dumps(x).encode() for x in variations(eventrec.load(model_file).recipe.to_dict())
    )

    def read(path):
        if isinstance(table := json.loads(path.read_text()), dict):
            eventrec.make_recipe(eventrec.Recipe.from_dict(table))

    assert outcomes(read, tables, "r.json") > 50


def test_fuzzed_caffemodels():
    import numpy as np

    from caffe_files import write_caffemodel
    from eventrec.plugin import read_weights

    write_caffemodel(Path("a"), {"conv": [np.ones((2, 3, 1, 1)), np.ones(2)]})
    assert outcomes(read_weights, mutations(Path("a").read_bytes(), 500), "b") > 100
