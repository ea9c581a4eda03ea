"""Views, batching and the cache."""

import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors.torch import save_file
from torchvision.transforms.functional import resize, ten_crop

import eventrec
from eventrec.inference import cache as cache_module
from eventrec.inference import extractor as extract
from eventrec.inference.views import make_views
from eventrec.plugin import Preprocessing
from helpers import painted
from results import scores

CNN = Preprocessing((0, 0, 0), (1, 1, 1))


def shapes(size, views, preprocessing=CNN):
    return [tuple(g.shape[:3]) for g in make_views(Image.new("RGB", size), views, preprocessing)]


def test_view_shapes():
    assert shapes((800, 600), "single") == [(1, 256, 336)]
    assert shapes((401, 600), "single") == [(1, 384, 256)]
    assert shapes((600, 400), "dense") == [(2, 256, 384), (2, 384, 576), (2, 512, 768)]
    assert shapes((600, 400), "paper") == [(30, 224, 224)]


@given(
    st.integers(1, 3000), st.integers(1, 40), st.sampled_from(["single", "paper"]), st.booleans()
)
def test_any_shape_of_photo_has_views_of_bounded_size(long, short, views, fixed):
    small = Preprocessing((0, 0, 0), (1, 1, 1), size=28, fixed=fixed, crop=0.9)
    for size in ((long, short), (short, long)):
        ((_, height, width),) = shapes(size, views, small)
        assert 28 <= min(height, width) <= max(height, width) <= 96


def test_paper_views_are_torchvisions_ten_crops_at_three_scales(example):
    photo = Image.open(example / "val/parade/00.jpg").resize((384, 256))
    (ours,) = make_views(photo, "paper", CNN)
    theirs = [np.asarray(c) for s in (256, 384, 512) for c in ten_crop(resize(photo, s), 224)]
    nearest = [
        min(range(30), key=lambda n: np.abs(ours[n].numpy() - c.astype(int)).mean()) for c in theirs
    ]
    assert sorted(nearest) == list(range(30))
    assert np.abs(ours[nearest].numpy() - np.stack(theirs).astype(int)).max() <= 2


def test_streams_share_a_forward_pass_and_photos_are_batched(example, batches):
    recipe = eventrec.make_recipe(backbone="toy", tap=["conv1", "conv2", "fc"], encoder="vlad")
    eventrec.fit(example, recipe, cache=False)
    assert sum(shape[0] for shape in batches) == 60
    assert len(batches) < 5
    assert not Path(".cache/maps.sqlite").exists()


def test_mixed_shapes_come_back_in_order_and_wait_a_bounded_time(model_file, example, monkeypatch):
    monkeypatch.setattr(extract, "MAX_WAIT", 1)
    monkeypatch.setattr("eventrec.inference.hardware.Hardware.batch_values", 2**20)
    paths = []
    for number, source in enumerate(sorted(example.glob("val/*/*.jpg"))):
        paths.append(Path(f"{number}.png"))
        Image.open(source).resize([(90, 90), (90, 60), (60, 180)][number % 3]).save(paths[-1])
    model = eventrec.load(model_file, cache=False, device="cpu")
    order = [
        p.index for batch in model.pipeline.extractor(None).batches(paths) for p in batch.photos
    ]
    assert order != sorted(order)
    assert max(abs(place - index) for place, index in enumerate(order)) <= 4
    alone = [model.predict(path)[0] for path in paths]
    assert [prediction.path for prediction in model.predict(paths)] == paths
    np.testing.assert_allclose(scores(model.predict(paths)), scores(alone), atol=1e-4)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_cached_and_fresh_runs_give_the_same_numbers(precision, example, batches):
    recipe = eventrec.make_recipe(
        backbone="toy", encoder="fisher", settings={"fisher.gaussians": 4}
    )
    runs = []
    for cache in (False, True, True):
        batches.clear()
        runs.append(eventrec.run(example, recipe, cache=cache, precision=precision))
    assert not batches
    for run in runs[1:]:
        got, wanted = (scores(r.evaluation.predictions) for r in (run, runs[0]))
        np.testing.assert_allclose(got, wanted, atol=1e-5)


def test_the_key_covers_all_that_changes_a_map(data, batches):
    from toy_backbone import ToyNet

    def photos_run(precision="float32", weights=None, **flags):
        batches.clear()
        recipe = eventrec.make_recipe(backbone="toy", **flags)
        eventrec.fit(data, recipe, precision=precision, weights=weights)
        return sum(shape[0] for shape in batches)

    assert photos_run() == 60
    assert photos_run(classifier="knn") == 0
    assert photos_run(tap="conv1") == photos_run("bfloat16") == 60
    assert photos_run(settings={"toy.seed": 1}) == 60
    assert photos_run(views="dense") == 6 * 60
    for seed in (1, 2):
        save_file(ToyNet([], seed).state_dict(), "w.safetensors")
        assert photos_run(weights="w.safetensors") == 60

    (data / "train/parade/00.jpg").rename(data / "train/parade/moved.jpg")
    assert photos_run() == 0
    edited = data / "train/parade/01.jpg"
    before = edited.stat()
    shutil.copy(data / "val/parade/01.jpg", edited)
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert photos_run() == 1


@pytest.mark.parametrize(("suffix", "run_again"), [("jpg", False), ("heic", True)])
def test_a_larger_network_beside_it_reruns_a_network_only_on_heics(suffix, run_again, batches):
    """The thumbnail is large enough for the small network only."""

    def run(*backbones):
        batches.clear()
        streams = "".join(f"[[streams]]\nbackbone = {each}\n" for each in backbones)
        Path("r.toml").write_text(streams)
        eventrec.extract(f"a.{suffix}", "f.npz", "r.toml", force=True)
        return len(batches)

    small, large = "{ name = 'toy', fixed = true }", "'toy'"  # they need 56 and 64 pixels
    Image.new("RGB", (200, 200), "red").save(f"a.{suffix}", thumbnails=[60])
    assert run(small) == 1
    assert run(small, large) == 1 + run_again
    assert run(small) == run(small, large) == 0


def test_an_unchanged_photo_is_not_read_again(model_file, example, monkeypatch):
    first = eventrec.load(model_file).predict(example / "val")
    monkeypatch.setattr(cache_module, "sha256", None)
    monkeypatch.setattr(extract.decode, "decode", None)
    np.testing.assert_allclose(
        scores(eventrec.load(model_file).predict(example / "val")), scores(first)
    )


def test_a_full_cache_evicts_older_jobs_and_never_its_own():
    def job(*names):
        with closing(eventrec.Cache()) as cache:
            hits = [name for name in names if cache.get(name) or cache.put(name, bytes(100_000))]
            assert cache.info().size <= 360_000
            return b"".join(hits)

    with closing(eventrec.Cache()) as cache:
        cache.set_limit(360_000)
    assert job(b"a", b"b", b"c", b"d", b"e") == b""
    assert job(b"a", b"b", b"c", b"d", b"e") == b"abc"
    assert job(b"a", b"x") == b"a"
    assert job(b"a", b"c", b"x", b"b") == b"acx"


@pytest.mark.parametrize("damage", ["entry", "file", "folder"])
def test_a_damaged_cache_costs_only_time(damage, model_file, example, batches):
    wanted = scores(eventrec.load(model_file).predict(example / "val"))
    if damage == "entry":
        with closing(sqlite3.connect(".cache/maps.sqlite")) as db, db:
            db.execute("UPDATE blobs SET data = zeroblob(length(data))")
    elif damage == "file":
        Path(".cache/maps.sqlite").write_bytes(b"damaged" * 1000)
    else:
        shutil.rmtree(".cache")
        Path(".cache").touch()
    batches.clear()
    np.testing.assert_allclose(scores(eventrec.load(model_file).predict(example / "val")), wanted)
    assert batches


def test_an_interrupted_job_resumes(example, batches, monkeypatch):
    monkeypatch.setattr(extract, "MAX_BATCH", 10)
    recipe, run = eventrec.make_recipe(backbone="toy"), extract.Extractor._run

    def stop_midway(self, photos, one_view):
        if len(batches) == 2:
            raise KeyboardInterrupt
        return run(self, photos, one_view)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(extract.Extractor, "_run", stop_midway)
        eventrec.fit(example, recipe)
    eventrec.fit(example, recipe)
    assert sum(shape[0] for shape in batches) == 60


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("encoder", ["fisher", "vlad", "gem"])
def test_a_model_fitted_on_cuda_scores_alike_on_the_cpu(encoder, example):
    recipe = eventrec.make_recipe(backbone="toy", encoder=encoder)
    run = eventrec.run(example, recipe, device="cuda", precision="float32", out="out")
    on_cpu = eventrec.load("out", device="cpu").predict(example / "val")
    np.testing.assert_allclose(scores(on_cpu), scores(run.evaluation.predictions), atol=0.02)


@pytest.mark.parametrize("declared", [1, None])
def test_a_declared_version_keeps_the_cache_through_an_upgrade(cli, colours, monkeypatch, declared):
    def install(release, version):
        upgraded = [
            replace(item, version=release, component=replace(item.component, version=version))
            for item in eventrec.registry().installed
        ]
        monkeypatch.setattr(eventrec.registry(), "installed", upgraded)
        monkeypatch.setattr(torch, "__version__", release)
        return "ran on none" in cli("predict", "p", *colours).err

    painted("p/a.png")
    assert not install("1.0", declared) and install("1.0", declared)
    assert install("2.0", declared) == bool(declared)
    assert not install("2.0", 2)
