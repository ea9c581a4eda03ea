"""What only a real GPU can show. The networks have seeded weights, in a user's file."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import eventrec
from eventrec import gpu_neighbours
from eventrec.inference.hardware import Hardware
from eventrec.plugin import nearest
from eventrec_oscnn.sequential import TappedSequential
from helpers import interrupted_after, painted_set

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
sys.path.append(str(Path(__file__).parents[2]))


def seeded(backbone):
    from benchmarks.seeded import BACKBONES, seeded_weights

    if backbone in BACKBONES:
        return seeded_weights(backbone, Path.cwd())
    torch.manual_seed(0)
    steps = eventrec.registry().create("backbone", backbone).steps()
    save_file(TappedSequential(steps, ()).state_dict(), "seeded.safetensors")
    return "seeded.safetensors"


def features(photos, using, **options):
    eventrec.extract(photos, "out.npz", using, force=True, **options)
    return np.load("out.npz")["features"]


def scores(model, photos):
    return np.array([[*row.closed_scores.values()] for row in model.predict(photos)])


@pytest.fixture
def little_memory():
    """Limits this process to so many megabytes more than it has."""

    def limit(megabytes):
        torch.cuda.empty_cache()
        allowed = torch.cuda.memory_reserved() + megabytes * 2**20
        torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])

    yield limit
    torch.cuda.set_per_process_memory_fraction(1.0)


NETWORKS = ["siglip2", "clip-b32", "vgg16-imagenet", "timm:resnet50"]


@pytest.mark.parametrize("backbone", [*NETWORKS, "googlenet-places", "resnet18-places365"])
def test_a_network_gives_the_cpus_vectors(backbone, example):
    photos, weights = sorted(example.glob("val/*/00.jpg")), seeded(backbone)
    recipe = eventrec.make_recipe(backbone=backbone, tap=["global", "local"])
    wanted = features(photos, recipe, weights=weights, device="cpu", precision="float32")
    exact = features(photos, recipe, weights=weights, device="cuda", precision="float32")
    np.testing.assert_allclose(exact, wanted, atol=1e-4)
    usual = features(photos, recipe, weights=weights)
    assert (usual * wanted).sum(1).min() / 2 > 0.998
    assert not np.array_equal(usual, exact)  # it was in half precision


def test_float16_for_older_gpus(example, monkeypatch):
    recipe = eventrec.make_recipe(backbone="toy")
    wanted = features(example / "val", recipe, device="cpu", precision="float32")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _=None: (7, 5))
    model = eventrec.fit(example, recipe)
    assert model.pipeline.backbones[0].runner.choose_precision() == "float16"
    np.testing.assert_allclose(features(example / "val", model), wanted, atol=2e-3)


@pytest.mark.parametrize("encoder", ["mean", "gem", "fisher", "vlad"])
def test_a_fit_repeats_and_its_model_scores_alike_on_the_cpu(encoder, example):
    recipe, val = eventrec.make_recipe(backbone="toy", encoder=encoder), example / "val"
    fresh, _, cached = (
        eventrec.fit(example, recipe, precision="float32", cache=cache)
        for cache in (False, True, True)
    )
    assert fresh.pipeline.hardware.device.type == "cuda"
    np.testing.assert_allclose(scores(cached, val), scores(fresh, val), atol=1e-5)
    fresh.save("model")
    on_the_cpu = eventrec.load("model", device="cpu")
    np.testing.assert_allclose(scores(on_the_cpu, val), scores(fresh, val), atol=5e-3)


def test_a_model_from_the_cpu_runs_on_the_gpu(model_file, example):
    on_gpu, on_cpu = (eventrec.load(model_file, device=device) for device in ("cuda", "cpu"))
    val = example / "val"
    np.testing.assert_allclose(scores(on_gpu, val), scores(on_cpu, val), atol=1e-3)


def test_names_the_library_and_search(cli, colours, labels_of):
    data = painted_set({"red": "red", "blue": "blue"})
    assert labels_of(f"{data}/val/red", *colours, "--device", "cuda") == ["red"] * 6
    Path("r.toml").write_text('[[streams]]\nbackbone = "toy-colours"\n')
    cli("scan", data, "--recipe", "r.toml", "--device", "cuda")
    found = cli("similar", "blue", "--recipe", "r.toml", "--top", "18", "--format", "jsonl").out
    assert {Path(json.loads(line)["path"]).parent.name for line in found.splitlines()} == {"blue"}


def test_a_batch_that_does_not_fit_is_halved(example, little_memory):
    recipe, weights = eventrec.make_recipe(backbone="vgg16-imagenet"), seeded("vgg16-imagenet")
    model = eventrec.fit(example, recipe, weights=weights, precision="float32", cache=False)
    wanted = features(example / "train", model)
    engine = model.pipeline.backbones[0].runner.open_engine()
    before = engine.batch_values
    little_memory(400)
    np.testing.assert_allclose(features(example / "train", model), wanted, atol=1e-5)
    assert engine.batch_values < before


def test_no_room_for_the_network_is_one_sentence(cli, example, little_memory):
    weights = seeded("vgg16-imagenet")
    little_memory(100)
    done = cli("run", example, "--backbone", "vgg16-imagenet", "--weights", weights, code=1)
    assert "The GPU ran out of memory" in done.err


def tuned(example, name, device="cuda", precision="float32", cache=False, **settings):
    settings = {f"finetune.{k}": v for k, v in ({"steps": 8, "batch": 10} | settings).items()}
    options = {"settings": settings, "device": device, "precision": precision, "cache": cache}
    eventrec.finetune(example, "toy", f"{name}.safetensors", **options)
    return load_file(f"{name}.safetensors")


def test_fine_tuning_reaches_the_cpus_weights(example):
    torch.testing.assert_close(
        tuned(example, "gpu"), tuned(example, "cpu", "cpu"), atol=1e-4, rtol=1e-3
    )


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_interrupted_fine_tuning_resumes_to_the_same_weights(precision, example):
    unbroken = tuned(example, "a", precision=precision)
    with interrupted_after(3):
        tuned(example, "b", precision=precision, cache=True, checkpoint_seconds=0)
    resumed = tuned(example, "b", precision=precision, cache=True)
    torch.testing.assert_close(resumed, unbroken, atol=0, rtol=0)


def test_fine_tuning_with_little_memory_takes_smaller_micro_batches(example, little_memory, caplog):
    weights, settings = seeded("vgg16-imagenet"), {"finetune.steps": 2, "finetune.batch": 256}
    recipe = eventrec.make_recipe(backbone="vgg16-imagenet", finetune=True, settings=settings)
    little_memory(5000)  # the whole batch needs over 10 GB
    assert len(eventrec.fit(example, recipe, weights=weights).classes) == 5


@pytest.mark.parametrize("backbone", ["siglip", "open-clip"])
def test_fine_tuning_that_keeps_the_text_gives_the_cpus_scores(backbone, example):
    from small_towers import save_open_clip, save_siglip

    save_siglip(Path("siglip"), naflex=False), save_open_clip(Path("open-clip"))
    settings = {"finetune.steps": 6, "finetune.rate": 1e-4}
    recipe = eventrec.make_recipe(
        backbone=f"{backbone}:{Path(backbone).absolute()}", finetune=True, settings=settings
    )
    on_gpu, on_cpu = (
        eventrec.fit(example, recipe, device=device, precision="float32", cache=False)
        for device in ("cuda", "cpu")
    )
    photos = sorted(example.glob("val/*/00.jpg"))
    np.testing.assert_allclose(scores(on_gpu, photos), scores(on_cpu, photos), atol=0.02)


def test_faiss_finds_the_cpus_neighbours():
    pytest.importorskip("faiss")
    rows = torch.randn(20_000, 64, generator=torch.Generator().manual_seed(0))
    Hardware.choose("cpu", "auto")
    wanted, _ = nearest(rows[:2000], rows, 5)
    Hardware.choose("cuda", "auto")
    found, _ = gpu_neighbours.search(rows[:2000], rows, 5, "product")
    torch.testing.assert_close(found, wanted, atol=1e-3, rtol=0)
