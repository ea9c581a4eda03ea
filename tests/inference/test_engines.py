"""Converted networks against torch, int8, and what OpenVINO must not do."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import toy_backbone
from torch import nn

import eventrec
from eventrec import make_recipe
from eventrec.inference import runner
from eventrec.inference.cache import weights_cache
from eventrec.inference.engine import OnViews, TorchEngine
from eventrec.inference.hardware import Hardware
from eventrec.inference.network import Network
from eventrec.inference.openvino import int8
from eventrec.inference.openvino.conversion import Conversion
from eventrec.inference.openvino.engine import OpenVinoEngine
from eventrec.inference.options import RunOptions
from eventrec.inference.views import make_views
from eventrec.model.opening import open_pipeline
from eventrec.plugin import Preprocessing
from helpers import pretend_cpu
from results import scores

TOY = ("--backbone", "toy")


@pytest.fixture(autouse=True)
def converting(monkeypatch):
    monkeypatch.delenv("EVENTREC_ENGINE")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)


def features(photos, recipe, **how):
    eventrec.extract(photos, "f.npz", recipe, force=True, cache=False, **how)
    return np.load("f.npz")["features"]


def test_a_converted_network_agrees_with_torch_and_is_made_once(example, monkeypatch):
    recipe = make_recipe(backbone="toy", tap=["conv1", "fc"], views="dense")
    converted = features(example / "val/parade", recipe, precision="float32")
    with monkeypatch.context() as patch:
        patch.setattr(toy_backbone.Toy, "network", lambda *_: pytest.fail("built again"))
        assert (features(example / "val/parade", recipe, precision="float32") == converted).all()
    for file in Path(".cache/converted/files").iterdir():
        file.write_bytes(file.read_bytes()[:-100])
    assert (features(example / "val/parade", recipe, precision="float32") == converted).all()
    monkeypatch.setenv("EVENTREC_ENGINE", "torch")
    wanted = features(example / "val/parade", recipe, precision="float32")
    np.testing.assert_allclose(converted, wanted, atol=1e-5)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: torch.from_numpy(np.sqrt(x.numpy())),  # torch can't trace NumPy
        lambda x: x if x.sum() > 0 else -x,  # nor a branch on values
        lambda x: x if len(x) > 1 else x.roll(1, 1),  # a trace keeps one branch
        lambda x: torch.special.i1(x),  # OpenVINO has no such operation
        lambda x: x.reshape(len(x), 48, 1, -1),  # a trace keeps the batch's size
    ],
)
def test_a_network_that_converts_wrongly_or_not_at_all_runs_in_torch(
    change, cli, example, monkeypatch, batches
):
    forward = toy_backbone.ToyNet.forward
    monkeypatch.setattr(toy_backbone.ToyNet, "forward", lambda s, x: [change(forward(s, x)[0])])
    asked = ("extract", example / "val", *TOY, "--no-cache", "--force", "--output", "f.npz")
    assert "runs in torch" in cli(*asked).err
    batches.clear()
    assert "Converting" not in cli(*asked).err
    assert sum(shape[0] for shape in batches) == 30


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.ENOSPC, "No space left on device"),
        MemoryError(),
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
        AttributeError("partially initialized module 'sympy' has no attribute 'core'"),
    ],
    ids=lambda error: type(error).__name__,
)
def test_a_passing_failure_to_convert_leaves_nothing_behind(error, cli, example, monkeypatch):
    forward = toy_backbone.ToyNet.forward

    def fail_in_tracing(network, x):
        if torch.compiler.is_exporting():
            raise error
        return forward(network, x)

    asked = ("extract", example / "val/parade", *TOY, "--force", "--output", "f.npz")
    with monkeypatch.context() as patch:
        patch.setattr(toy_backbone.ToyNet, "forward", fail_in_tracing)
        assert "runs in torch" in cli(*asked).err
    later = cli(*asked).err
    assert "Converting" in later
    assert "runs in torch" not in later
    assert "the network ran on 6" in later  # torch's maps were not kept as OpenVINO's


def toy_runner(precision, layer="fc"):
    toy = toy_backbone.Toy()

    def build():
        return OnViews(toy.network([layer], None), toy.preprocessing)

    network = Network("toy", "", [layer], toy.preprocessing, build)
    return runner.Runner(Conversion(network), Hardware.choose("cpu", precision), {})


def test_a_refusal_that_may_have_had_any_cause_is_tried_again():
    from eventrec.inference.openvino.engine import VERSION, OpenVinoEngine

    toy = toy_runner("float32")
    with weights_cache() as cache:
        cache.put(toy.network.key("refused", VERSION, toy.network.layers), b"yes")
    assert isinstance(toy.open_engine(), OpenVinoEngine)


def test_running_out_of_memory_is_not_held_against_half_precision(monkeypatch):
    monkeypatch.setenv("EVENTREC_ENGINE", "torch")
    pretend_cpu(monkeypatch, avx512_bf16=True)
    forward = toy_backbone.ToyNet.forward

    def fail_in_half(network, x):
        if torch.is_autocast_enabled("cpu"):
            raise RuntimeError("DefaultCPUAllocator: can't allocate memory")
        return forward(network, x)

    with monkeypatch.context() as patch:
        patch.setattr(toy_backbone.ToyNet, "forward", fail_in_half)
        assert toy_runner("auto").choose_precision() == "float32"
    assert toy_runner("auto").choose_precision() == "bfloat16"


@pytest.mark.parametrize(
    ("change", "wanted"),
    [
        (lambda x: x, "bfloat16"),
        (lambda x: x + 300 - 300, "float32"),
        (lambda x: torch.from_numpy(x.numpy()), "float32"),
    ],
)
def test_auto_leaves_half_precision_where_it_changes_the_features(change, wanted, monkeypatch):
    monkeypatch.setenv("EVENTREC_ENGINE", "torch")
    pretend_cpu(monkeypatch, avx512_bf16=True)
    forward = toy_backbone.ToyNet.forward
    monkeypatch.setattr(toy_backbone.ToyNet, "forward", lambda s, x: [change(forward(s, x)[0])])
    assert toy_runner("auto").choose_precision() == wanted


class Tokens(nn.Module):
    def __init__(self):
        super().__init__()
        self.vit = timm.models.VisionTransformer(32, 8, embed_dim=64, depth=2, num_heads=2)

    def forward(self, x):
        return [self.vit.forward_features(x).transpose(1, 2)[..., None]]


@pytest.mark.parametrize("vnni", [False, True])
@pytest.mark.parametrize("make", [Tokens, lambda: toy_backbone.ToyNet(["conv2"], 0)])
def test_int8_rounds_the_features_a_little(make, vnni, example, monkeypatch):
    pretend_cpu(monkeypatch, avx512_vnni=vnni)
    torch.manual_seed(0)
    preprocessing = Preprocessing((0.5,) * 3, (0.25,) * 3, size=32, fixed=True)
    module = OnViews(make(), preprocessing)
    train, val = (
        [make_views(eventrec.decode(p), "single", preprocessing)[0] for p in example.glob(pattern)]
        for pattern in ("train/*/0[0-3].jpg", "val/*/*.jpg")
    )
    conversion = Conversion(Network("", "", "x", preprocessing, lambda: module))
    plain = runner.Runner(conversion, Hardware.choose("cpu", "int8"), {})
    quantised = plain.quantised_on("", lambda: train)
    got, wanted = (run(torch.cat(val))[0].flatten(1) for run in (quantised.open_engine(), module))
    assert quantised.choose_precision() == "int8"
    assert 0.999 < torch.cosine_similarity(got, wanted).mean() < 1 - 1e-6


def test_int8_is_stored_with_the_model_and_ignores_the_other_photos(cli, example, new_process):
    cli("run", example, *TOY, "--precision", "int8", "--out", "out")
    fitted = [json.loads(row) for row in Path("out/predictions.jsonl").read_text().splitlines()]
    wanted = [list(row["scores"].values()) for row in fitted]
    model = eventrec.load("out", cache=False)
    alone = [model.predict(row["path"])[0] for row in fitted]
    np.testing.assert_allclose(scores(alone), wanted, atol=1e-3)
    exact = scores(eventrec.load("out", precision="float32").predict(example / "val"))
    assert 1e-4 < np.abs(exact - wanted).max() < 0.2
    asked = ("predict", fitted[0]["path"], "--model", "out", "--format", "jsonl", "--device", "cpu")
    elsewhere = json.loads(new_process(*asked, EVENTREC_CACHE_DIR="other").stdout)
    assert elsewhere["scores"] == pytest.approx(fitted[0]["scores"], abs=1e-3)


def test_int8_is_checked_once_on_each_machine_and_gives_way_where_it_fails(
    cli, example, monkeypatch
):
    assert (
        "changes its features"
        not in cli("run", example, *TOY, "--precision", "int8", "--out", "out").err
    )
    pretend_cpu(monkeypatch, avx512_bf16=False)
    asked = ("predict", example / "val/parade", "--model", "out", "--format", "jsonl")
    exact, quantise = cli(*asked, "--precision", "float32").out, int8.quantise

    def quantise_wrongly(network, state):
        narrow = torch.tensor([[1], [0.001], [1]])  # steps so small that every value saturates
        return quantise(network, {layer: levels * narrow for layer, levels in state.items()})

    with monkeypatch.context() as elsewhere:
        elsewhere.setattr("eventrec.inference.openvino.engine.cpu_name", lambda: "another CPU")
        elsewhere.setattr(int8, "quantise", quantise_wrongly)
        first = cli(*asked)
        elsewhere.setattr(toy_backbone.Toy, "network", lambda *_: pytest.fail("checked again"))
        for done in (first, cli(*asked, "--precision", "int8")):
            assert "int8 changes its features" in done.err
            assert done.out == exact
    assert cli(*asked).out != exact


@pytest.mark.parametrize(
    ("layer", "cosine", "holds"),
    [("fc", 0.97, True), ("fc", 0.94, False), ("conv2", 0.89, True), ("conv2", 0.8, False)],
)
def test_int8_may_change_a_local_layer_more_than_a_global_one(layer, cosine, holds, monkeypatch):
    toy = toy_runner("int8", layer)
    toy = toy.quantised_on("", toy.network.draw_probes)
    monkeypatch.setattr(Network, "cosines", lambda *_: torch.tensor([[cosine]]))
    assert (toy.choose_precision() == "int8") == holds


def test_running_out_of_memory_makes_batches_smaller(batches):
    toy, views = toy_backbone.Toy(), torch.randint(256, (11, 16, 16, 3), dtype=torch.uint8)
    module = OnViews(toy.network(["fc"], None), toy.preprocessing)
    wanted, room = module(views)[0], 3

    def check_room(_, inputs):
        if len(inputs[0]) > room:
            raise torch.OutOfMemoryError

    module.register_forward_pre_hook(check_room)
    engine = TorchEngine(module, Hardware.choose("cpu", "float32"))
    torch.testing.assert_close(engine(views)[0], wanted)
    room = 0
    with pytest.raises(eventrec.EventrecError, match="out of memory"):
        engine(views)


# Each attempt is written down and refused, in this process and any that it forks.
TRAPPED = """
import sys

def trap(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request"):
        print(event, arguments, file=open("attempts", "a"), flush=True)
        raise OSError("trapped")

sys.addaudithook(trap)
from eventrec.cli.app import main
main()
"""


def test_no_telemetry_and_no_file_in_the_users_home(example):
    (home := Path("home").absolute()).mkdir()
    kept = ("PATH", "PYTHONPATH", "EVENTREC_CACHE_DIR", "EVENTREC_WEIGHTS_DIR")
    environment = {name: os.environ[name] for name in kept} | {"HOME": str(home)}
    command = [sys.executable, "-c", TRAPPED, "run", example, *TOY, "--precision", "int8"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "Converting toy" in done.stderr
    assert not Path("attempts").exists()
    assert not [path for path in home.rglob("*") if path.is_file()]


def test_a_stream_that_gives_nonsense_stops_the_job_before_anything_is_cached(
    cli, example, monkeypatch
):
    def second_is_broken(self, views):
        maps = run(self, views)
        maps[0][len(views) // 2 :] = 1
        return maps

    asked, run = ("extract", example / "val", *TOY, "--precision", "float32"), OpenVinoEngine._run
    monkeypatch.setattr("eventrec.inference.openvino.engine._streams", lambda: 2)
    cli(*asked, "--no-cache", "--output", "right.npz")
    with monkeypatch.context() as patch:
        patch.setattr(OpenVinoEngine, "_run", second_is_broken)
        assert "run this again" in cli(*asked, "--output", "f.npz", code=1).err
    assert "the network ran on 30" in cli(*asked, "--output", "f.npz").err


def test_one_photo_gets_every_core_and_the_same_features(example, monkeypatch):
    def counting(self, views):
        streams.append(len(self.requests))
        return run(self, views)

    photos, recipe = sorted(example.glob("val/*/00.jpg")), make_recipe(backbone="toy")
    monkeypatch.setattr("eventrec.inference.openvino.engine._streams", lambda: 2)
    together = features(photos, recipe, precision="float32")
    run, streams = OpenVinoEngine._run, []
    monkeypatch.setattr(OpenVinoEngine, "_run", counting)
    alone = features(photos[:1], recipe, precision="float32")
    np.testing.assert_allclose(alone, together[:1], atol=1e-6)
    assert streams == [1]


def test_a_last_part_of_one_photo_keeps_the_jobs_engine(example, monkeypatch):
    photos = sorted(example.glob("val/*/00.jpg"))
    extractor = open_pipeline(make_recipe(backbone="toy"), RunOptions("cpu")).extractor(None)
    list(extractor.batches(photos[1:]))
    monkeypatch.setattr(OpenVinoEngine, "load", None)
    assert [len(batch.photos) for batch in extractor.batches(photos[:1])] == [1]
