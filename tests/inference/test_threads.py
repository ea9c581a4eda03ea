"""Threads that share a model, as a web server's do."""

import hashlib
import io
import logging
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import huggingface_hub.constants
import numpy as np
import pytest
import torch
import toy_backbone
from rich.console import Console

import eventrec
from eventrec import make_recipe, terminal
from eventrec.files import sha256
from eventrec.inference.cache import Cache
from eventrec.inference.extractor import packed
from eventrec.inference.hardware import Hardware
from eventrec.inference.openvino import engine as converted
from eventrec.photos import decode
from eventrec.plugin import without_telemetry
from results import scores

THREADS = 4


def at_once(work, jobs):
    start = threading.Barrier(len(jobs))

    def begin(job):
        start.wait()
        return work(job)

    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(begin, jobs))


@pytest.fixture
def forgetful_network(monkeypatch):
    """The toy network keeps its result on itself for a moment, as one with hooks does."""
    forward = toy_backbone.ToyNet.forward

    def keep_then_return(network, x):
        vars(network)["kept"] = forward(network, x)
        time.sleep(0.01)
        return vars(network).pop("kept")

    monkeypatch.setattr(toy_backbone.ToyNet, "forward", keep_then_return)


@pytest.mark.parametrize("engine", ["auto", "torch"])
def test_threads_get_their_own_scores_from_the_first_call(
    engine, example, model_file, monkeypatch, forgetful_network
):
    monkeypatch.setenv("EVENTREC_ENGINE", engine)
    folders = sorted((example / "val").iterdir())
    model = eventrec.load(model_file, device="cpu", cache=False)
    got = at_once(lambda folder: [scores(model.predict(folder)) for _ in range(5)], folders)
    for folder, repeats in zip(folders, got, strict=True):
        wanted = scores(model.predict(folder))
        np.testing.assert_allclose(repeats, [wanted] * 5, atol=1e-5)


def test_models_opened_at_once_convert_once_and_leave_logging_on(example, model_file, monkeypatch):
    monkeypatch.setenv("EVENTREC_ENGINE", "auto")
    convert, conversions = converted.convert, []

    def counted(*arguments):
        conversions.append(1)
        return convert(*arguments)

    monkeypatch.setattr(converted, "convert", counted)
    models = [eventrec.load(model_file, device="cpu") for _ in range(THREADS)]
    at_once(lambda model: model.predict(example / "val/parade"), models)
    assert len(conversions) == 1
    assert logging.root.manager.disable == logging.NOTSET


def test_threads_that_make_the_cache_at_once_all_get_it():
    def can_add(folder):
        with closing(Cache(folder)) as cache:
            return cache.adding

    for number in range(150):
        assert all(at_once(can_add, [Path(f"cache{number}")] * 8))


def test_cudnn_stays_exact_until_the_last_job_ends():
    hardware = Hardware.choose("cpu", "float32")
    with ExitStack() as first, ExitStack() as second:
        first.enter_context(hardware.exact())
        second.enter_context(hardware.exact())
        first.close()
        assert torch.backends.cudnn.deterministic
    assert not torch.backends.cudnn.deterministic


def test_the_hubs_telemetry_stays_off_for_each_thread_and_is_then_restored(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", False)

    def is_off(number):
        time.sleep(0.01 * number)
        with without_telemetry():
            time.sleep(0.05)
            return huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY

    assert all(at_once(is_off, range(THREADS)))
    assert not huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY


def test_a_progress_bar_outlives_one_that_began_before_it(monkeypatch):
    screen, stderr = io.StringIO(), sys.stderr
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(terminal, "console", Console(file=screen, force_terminal=True))
    with ExitStack() as first, ExitStack() as second:
        first.enter_context(terminal.progress("First", 2))
        advance = second.enter_context(terminal.progress("Second", 2))
        first.close()
        advance(1, ", alone")
    assert "Second, alone" in screen.getvalue()
    assert sys.stderr is stderr


def test_entries_from_before_threads_were_kept_apart_are_not_read(example):
    photo = example / "val/parade/00.jpg"
    model = eventrec.fit(example, make_recipe(backbone="toy"), precision="float32", cache=False)
    wanted = scores(model.predict(photo))
    (source,) = model.pipeline.backbones
    side = model.pipeline.extractor(None).side
    pixels = (decode.VERSION, side, "single", source.component.preprocessing)
    old_key = f"{sha256(photo)} fc {(source.key, pixels, source.describe_arithmetic())!r}"
    (another_photos,) = packed([torch.ones(1, 1, 1, 1, 48)])
    with closing(Cache()) as cache:
        cache.put(hashlib.sha256(old_key.encode()).digest(), another_photos)
    model.save("model")
    np.testing.assert_allclose(scores(eventrec.load("model").predict(photo)), wanted, atol=1e-6)
