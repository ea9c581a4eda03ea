"""Fine-tuning, on the toy network and small timm models."""

import json
import random
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

import eventrec
from eventrec.fitting.finetuning import loop
from eventrec.fitting.finetuning.photos import TrainingPhotos
from eventrec.fitting.finetuning.samples import Crops
from eventrec.fitting.finetuning.schedule import make_schedule
from eventrec.inference.engine import standardise
from eventrec.inference.hardware import Hardware
from eventrec.inference.views import random_crop
from eventrec.recipes.recipe import FineTune
from eventrec_oscnn.sequential import TappedSequential

BY_HEART = {"steps": 300, "dropout": 0, "rate": 0.003}
TUNE = ("finetune", "--backbone", "toy", "--precision", "float32", "--device", "cpu")


def tuned(example, name="a", cache=False, precision="float32", **settings):
    settings = {f"finetune.{k}": v for k, v in ({"steps": 6, "batch": 10} | settings).items()}
    path = f"{name}.safetensors"
    eventrec.finetune(
        example, "toy", path, settings=settings, cache=cache, precision=precision, device="cpu"
    )
    return load_file(path)


def test_the_papers_schedule():
    schedule = make_schedule(FineTune("paper"), 14_332, ())
    assert (schedule.steps, schedule.batch, schedule.dropout) == (12_000, 256, 0.5)
    rates = [schedule.rate_at(step) for step in (0, 4999, 5000, 9999, 10_000, 11_999)]
    assert rates == pytest.approx([1e-3, 1e-3, 1e-4, 1e-4, 1e-5, 1e-5])


def test_the_default_schedule_scales_to_the_photos():
    sizes = [make_schedule(FineTune(), photos, ()) for photos in (2, 1600, 14_000, 10**6)]
    assert [(s.batch, s.steps) for s in sizes] == [
        (16, 100),
        (32, 1500),
        (256, 1641),
        (256, 12_000),
    ]


def test_the_default_rate_falls_as_torchs_cosine_does():
    schedule = make_schedule(FineTune(steps=50), 100, ())
    sgd = torch.optim.SGD([torch.zeros(1)], schedule.rate)
    cosine = torch.optim.lr_scheduler.CosineAnnealingLR(sgd, 50)
    for step in range(50):
        assert schedule.rate_at(step) == pytest.approx(cosine.get_last_lr()[0])
        sgd.step(), cosine.step()


def test_the_default_crops_are_large_and_reach_every_part_of_the_photo():
    from toy_backbone import Toy

    x, y = np.meshgrid(np.arange(250), np.arange(100))
    photo = Image.fromarray(np.dstack([x, y, x]).astype(np.uint8))
    draw = random.Random(0)
    crops = torch.stack([random_crop(photo, Toy().preprocessing, draw, False) for _ in range(300)])
    first, last = crops[..., :2].amin((1, 2)), crops[..., :2].amax((1, 2))
    assert 55 <= (last - first).min() < 62 and 95 < (last - first).max() <= 100
    assert first.amin(0).max() <= 2 and (last.amax(0) >= torch.tensor([246, 97])).all()


def test_training_is_plain_sgd_with_momentum(example):
    from toy_backbone import Toy

    paths = sorted(example.glob("train/*/*.jpg"))
    samples = Crops(paths, [number // 12 for number in range(60)], Toy().preprocessing, 0, True)
    body, head = Toy().network(["fc"], None).eval(), torch.nn.Linear(48, 5)
    torch.nn.init.zeros_(head.weight), torch.nn.init.zeros_(head.bias)
    sgd = torch.optim.SGD([*body.parameters(), *head.parameters()], 1e-3, 0.9, weight_decay=5e-4)
    cuts = torch.optim.lr_scheduler.MultiStepLR(sgd, [5, 10])
    for step in range(12):
        pixels, labels, _ = zip(*map(samples, range(10 * step, 10 * step + 10)), strict=True)
        scores = head(body(standardise(torch.stack(pixels), Toy().preprocessing))[0].flatten(1))
        sgd.zero_grad()
        torch.nn.functional.cross_entropy(scores, torch.tensor(labels)).backward()
        sgd.step(), cuts.step()
    ours = tuned(example, schedule="paper", steps=12, dropout=0, micro_batch=4)
    for prefix, module in (("body", body), ("head", head)):
        for name, wanted in module.state_dict().items():
            torch.testing.assert_close(ours[f"{prefix}.{name}"], wanted, atol=1e-6, rtol=1e-4)


def test_samples_cover_every_photo_and_all_thirty_views(example):
    from toy_backbone import Toy

    from eventrec.inference.views import make_views

    paths, preprocessing = sorted(example.glob("train/*/00.jpg")), Toy().preprocessing
    samples = Crops(paths, range(5), preprocessing, 0, True)
    assert sorted(samples(number).label for number in range(5, 10)) == list(range(5))
    one = Crops(paths[:1], [0], preprocessing, 0, True)
    (views,) = make_views(eventrec.decode(paths[0], 128), "paper", preprocessing)
    assert {one(n).inputs.numpy().tobytes() for n in range(300)} == {
        v.numpy().tobytes() for v in views
    }


def test_dropout_acts_and_does_not_depend_on_the_micro_batch(example):
    whole, parts = tuned(example), tuned(example, "b", micro_batch=3)
    torch.testing.assert_close(parts, whole, atol=1e-6, rtol=1e-4)
    assert not torch.allclose(
        tuned(example, "c", dropout=0)["head.weight"], whole["head.weight"], atol=1e-4
    )


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize(("freeze", "changed"), [([], 3), ("conv1", 2), ("conv2", 1), ("fc", 0)])
def test_freezing_keeps_a_layer_and_all_below_it(freeze, changed, precision, example):
    from toy_backbone import ToyNet

    before, after = ToyNet([], 0).state_dict(), tuned(example, freeze=freeze, precision=precision)
    names = [f"{layer}.weight" for layer in ("fc", "conv2", "conv1")]
    assert [n for n in names if not torch.equal(before[n], after[f"body.{n}"])] == names[:changed]
    assert after["head.weight"].any()


def test_the_default_schedule_learns_and_the_result_travels_in_the_model(cli, example):
    done = cli(*TUNE, example, "--output", "net.safetensors")
    assert "100 steps of 16" in done.err
    assert float(done.out.split("mAP ")[1].split()[0]) > 60  # chance is about 25
    for flags in (
        ("--tap", "events", "--classifier", "softmax"),
        ("--encoder", "vlad", "--tap", "conv2", "--tap", "fc"),
    ):
        cli("run", example, "--backbone", "net.safetensors", *flags, "--out", "out", "--force")
    Path("net.safetensors").unlink()
    cli("cache", "clear", "--finetuned")
    predicted = cli("predict", example / "val", "--model", "out", "--format", "jsonl").out
    for got, wanted in zip(
        predicted.splitlines(), Path("out/predictions.jsonl").read_text().splitlines(), strict=True
    ):
        assert json.loads(got)["scores"] == pytest.approx(json.loads(wanted)["scores"], abs=1e-6)


def test_a_network_knows_its_classes_and_its_training_photos(cli, data):
    cli(*TUNE, data / "train", "--steps", "2", "--output", "net.safetensors")
    run = ("run", data / "train", "--backbone", "net.safetensors")
    assert "inflates" not in cli(*run).err
    assert "inflates" in cli(*run, "--seed", "1").err
    assert "inflates" in cli(*run, "--seed", "1", "--finetune", "--set", "finetune.steps=2").err
    (data / "train/parade").rename(data / "train/zoo")
    assert "other classes" in cli(*run, "--tap", "events", "--classifier", "softmax", code=1).err


@pytest.mark.parametrize(("name", "freeze"), [("test_resnet", "layer1"), ("test_vit", "blocks.1")])
def test_timm_models_fine_tune(name, freeze, example):
    torch.manual_seed(0)
    before = timm.create_model(name).state_dict()
    save_file(before, "start")
    settings = {"finetune.steps": 3, "finetune.batch": 4, "finetune.freeze": freeze}
    eventrec.finetune(example, f"timm:{name}", "a.safetensors", weights="start", settings=settings)
    after = load_file("a.safetensors")
    changed = [key for key in before if not torch.equal(before[key], after[f"body.model.{key}"])]
    assert changed
    assert not [key for key in changed if key.startswith(freeze) or "running" in key]
    Path("start").unlink()
    model = eventrec.fit(example, eventrec.make_recipe(backbone="a.safetensors"), shots=1)
    assert len(model.classes) == 5


@pytest.mark.parametrize(
    ("name", "freeze", "first_trained"),
    [
        ("googlenet-places", "inception_4e", "inception_5a.conv_1x1.weight"),
        ("resnet18-places365", "layer3", "layer4.0.conv1.weight"),
    ],
)
def test_scene_nets_fine_tune_and_keep_their_frozen_maps(name, freeze, first_trained, example):
    torch.manual_seed(0)
    before = TappedSequential(eventrec.registry().create("backbone", name).steps(), ()).state_dict()
    save_file(before, "start")
    settings = {"finetune.steps": 2, "finetune.batch": 2, "finetune.freeze": freeze}
    photo = example / "val/parade/00.jpg"
    recipe = eventrec.make_recipe(backbone=name, tap=freeze, finetune=True, settings=settings)
    model = eventrec.fit(example, recipe, weights="start", shots=1, precision="float32")
    after = model.pipeline.backbones[0].component.state
    moved = [k for k in before if f"body.{k}" in after and not before[k].equal(after[f"body.{k}"])]
    assert next(key for key in moved if key != "conv1.weight") == first_trained  # conv1: BGR to RGB
    eventrec.extract(photo, "tuned.npz", model)
    untuned = eventrec.make_recipe(backbone=name, tap=freeze)
    eventrec.extract(photo, "start.npz", untuned, weights="start", precision="float32")
    np.testing.assert_array_equal(
        np.load("tuned.npz")["features"], np.load("start.npz")["features"]
    )


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ("--freeze conv9", 2, "no layer to freeze"),
        ("--set finetune.step=3", 2, "did you mean 'steps'"),
        ("--steps 0", 2, ">= 1"),
        ("--output a.pt", 2, ".safetensors"),
        ("--set finetune.rate=1e9", 1, "diverged"),
    ],
)
def test_mistakes(flags, code, message, cli, example):
    assert message in cli(*TUNE, example, *flags.split(), code=code).err
    assert not Path("runs").exists()


def test_a_gpu_short_of_memory_gets_a_smaller_micro_batch():
    class Small(torch.nn.Module):
        hardware = Hardware(torch.device("cuda"), "float32")

        def forward(self, samples):
            if len(samples) > 50:
                raise torch.OutOfMemoryError
            return torch.zeros((), requires_grad=True)

    assert loop._largest_micro_batch(Small(), None, 256) == 32


def torchrun(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    command = [sys.executable, "-m", "torch.distributed.run", *flags.split(), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done


def test_two_processes_reach_the_weights_of_one(example, cli):
    flags = [*TUNE, example, "--steps", "8", "--batch", "11", "--set", "finetune.micro_batch=4"]
    done = torchrun("-m", "eventrec", *flags, "--output", "two.safetensors")
    assert done.stdout.count("mAP") == 1
    cli(*flags, "--output", "one.safetensors", "--no-cache")
    one, two = load_file("one.safetensors"), load_file("two.safetensors")
    torch.testing.assert_close(two, one, atol=1e-5, rtol=0)
    assert "in the same way before" in cli(*flags).err


COUNTS_THREADS = """
import gc, os, sys
from pathlib import Path
from torch import distributed
import eventrec

def record_threads():
    names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
    with open(f"rank{os.environ['RANK']}", "a") as file:
        print(any("gloo" in name for name in names), file=file)

def barrier(wait=distributed.barrier):
    record_threads()
    wait()

distributed.barrier = barrier
gc.disable()  # or a collection might free the group by luck
settings = {"finetune.steps": 2, "finetune.batch": 4}
recipe = eventrec.make_recipe(backbone="toy", finetune=True, settings=settings)
try:
    eventrec.fit(sys.argv[1], recipe, shots=2, device="cpu")
finally:
    record_threads()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_no_gloo_thread_is_left_after_training(example):
    """One that is left can abort the process while the interpreter shuts down."""
    Path("job.py").write_text(COUNTS_THREADS)
    torchrun("job.py", example)
    for rank in (0, 1):
        during, after = Path(f"rank{rank}").read_text().split()
        assert (during, after) == ("True", "False")


CALLERS_JOB = """
import os, sys
import torch
import torch.distributed.nn  # before the group exists, for the reason that process_group gives
from torch import distributed
import eventrec

data, rank = sys.argv[1], int(os.environ["RANK"])
eventrec.fit(data, eventrec.make_recipe(backbone="toy"), shots=2, device="cpu")
assert os.environ["WORLD_SIZE"] == "2"

distributed.init_process_group("gloo")
if rank == 1:
    settings = {"finetune.steps": 2, "finetune.batch": 4}
    recipe = eventrec.make_recipe(backbone="toy", finetune=True, settings=settings)
    eventrec.fit(data, recipe, shots=2, device="cpu")
distributed.all_reduce(count := torch.ones(1))
with open(f"rank{rank}", "w") as file:
    file.write(str(int(count)))
distributed.destroy_process_group()
"""


def test_fit_leaves_a_callers_torchrun_job_and_process_group_alone(example):
    Path("job.py").write_text(CALLERS_JOB)
    torchrun("job.py", example)
    assert [Path(f"rank{rank}").read_text() for rank in (0, 1)] == ["2", "2"]


def test_the_process_ends_with_its_own_last_message(example):
    command = [sys.executable, "-m", "eventrec", *TUNE, example, "--steps", "1"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr.splitlines()[-1].startswith("Next: ")


def test_a_killed_run_resumes_to_the_same_weights(example, cli):
    flags = [*TUNE, str(example), "--steps", "120", "--batch", "8"]
    command = [sys.executable, "-m", "eventrec", *flags, "--set", "finetune.checkpoint_seconds=0"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not list(Path(".cache").glob("finetuned/*.checkpoint")):
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    assert "Resuming after step" in cli(*flags, "--output", "resumed.safetensors").err
    cli(*flags, "--output", "unbroken.safetensors", "--no-cache")
    torch.testing.assert_close(
        load_file("resumed.safetensors"), load_file("unbroken.safetensors"), atol=0, rtol=0
    )
    assert not list(Path(".cache").glob("finetuned/*.checkpoint"))


@pytest.mark.parametrize("flags", [{}, {"tap": "events", "classifier": "softmax"}])
def test_a_network_that_learned_noise_by_heart_is_not_sure_of_new_noise(flags):
    for number in range(300):
        path = Path("noise", "train" if number < 60 else "val", "ab"[number % 2], f"{number}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        shade = np.random.default_rng(number).integers(0, 256, 3)
        Image.new("RGB", (8, 8), tuple(shade)).save(path)

    def error(**settings):
        settings = {f"finetune.{k}": v for k, v in (BY_HEART | settings).items()}
        recipe = eventrec.make_recipe(backbone="toy", finetune=True, settings=settings, **flags)
        return eventrec.run("noise", recipe, precision="float32").evaluation.calibration_error

    assert error() < 0.1 < error(hold_out=0)


def test_the_photos_held_out_are_of_every_class_and_leave_no_copy_behind():
    labels, digests = list("a" * 20 + "b" * 3 + "cc"), [f"{n % 10}" for n in range(20)]
    photos = TrainingPhotos([Path()] * 25, labels, [*digests, *"vwxyz"])
    kept = photos.without(0.2, seed=0)
    assert [kept.labels.count(name) for name in "abc"] == [16, 2, 2]
    assert len(set(kept.digests)) == 8 + 2 + 2
    assert photos.without(0, seed=0) == photos
