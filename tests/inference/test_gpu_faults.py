"""GPUs that can't compute, or have too little memory. All of them are simulated."""

import pickle
import sys
from types import SimpleNamespace

import pytest
import torch
import toy_backbone
import toy_colours

import eventrec
from eventrec.errors import GpuOutOfMemory, explain_gpu_memory
from eventrec.fitting.finetuning.learner import Learner
from eventrec.inference import hardware
from eventrec.inference.hardware import Hardware
from eventrec.inference.ray import extractor as on_ray
from eventrec_encoders.fisher import Fisher

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device\nFor debugging"
FULL = "The GPU ran out of memory; free it or use --device cpu."


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.fixture
def gpu(monkeypatch):
    """As a real one does, it is available and allocates. Computing raises `error`, if set."""
    state, ones, empty = SimpleNamespace(error=None), torch.ones, torch.empty

    def compute(*shape, device=None, **others):
        if str(device).startswith("cuda"):
            if state.error:
                raise state.error
            device = None
        return ones(*shape, device=device, **others)

    def allocate(*shape, device=None, **others):
        if str(device).startswith("cuda"):
            return SimpleNamespace(device=torch.device(device))
        return empty(*shape, device=device, **others)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", compute)
    monkeypatch.setattr(torch, "empty", allocate)
    hardware._gpu_or_cpu.cache_clear()
    yield state
    hardware._gpu_or_cpu.cache_clear()


def test_a_gpu_that_computes_is_taken(gpu):
    assert Hardware.choose("auto", "float32").device.type == "cuda"


def test_without_a_gpu_nothing_is_probed(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(hardware, "_fault", raising(AssertionError()))
    assert Hardware.choose("auto", "float32").device.type == "cpu"


def test_a_gpu_without_kernels_is_passed_over_or_refused(gpu, cli, example):
    gpu.error = torch.AcceleratorError(NO_KERNEL)
    said = cli("run", example, "--backbone", "toy").err
    assert said.count("Using the CPU") == 1 and "Running on cpu" in said
    said = cli("run", example, "--backbone", "toy", "--device", "cuda", code=2).err
    assert "no kernel image" in said and "pytorch.org" in said and len(said.splitlines()) == 1


def test_under_torchrun_no_process_falls_back_alone(gpu, monkeypatch):
    gpu.error = torch.AcceleratorError(NO_KERNEL)
    monkeypatch.setenv("LOCAL_RANK", "1")
    with pytest.raises(eventrec.UsageError, match=r"cuda:1.*no kernel image"):
        Hardware.choose("auto", "float32")


def test_a_ray_worker_probes_its_own_gpu(gpu, monkeypatch):
    gpu.error = torch.AcceleratorError(NO_KERNEL)
    job = on_ray.Job([], Hardware(torch.device("cuda:3"), "float32"), "single", [])
    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(get=lambda _: job))
    with pytest.raises(eventrec.UsageError, match=r"'cuda'.*no kernel image"):
        on_ray._extractor(object())


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB"),
        torch.AcceleratorError("CUDA error: out of memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"),
    ],
)
def test_a_gpu_that_is_full_from_the_start(gpu, error):
    gpu.error = error
    with pytest.raises(GpuOutOfMemory) as refusal:
        Hardware.choose("auto", "float32")
    assert str(pickle.loads(pickle.dumps(refusal.value))) == FULL  # as Ray passes it on


def test_other_failures_are_not_blamed_on_memory():
    with pytest.raises(RuntimeError, match="shape"), explain_gpu_memory():
        raise RuntimeError("wrong shape")


STEPS = {
    "loading": (torch.nn.Module, "to"),
    "building": (toy_backbone.Toy, "network"),
    "fitting": (Fisher, "fit"),
    "encoding": (Fisher, "accumulate"),
}


@pytest.mark.parametrize("step", STEPS)
def test_running_out_of_memory_in_any_step(step, cli, example, monkeypatch):
    monkeypatch.setattr(*STEPS[step], raising(torch.OutOfMemoryError()))
    flags = ("--backbone", "toy", "--encoder", "fisher", "--set", "fisher.gaussians=2")
    assert FULL in cli("run", example, *flags, code=1).err
    recipe = eventrec.make_recipe(backbone="toy", encoder="fisher")
    with pytest.raises(GpuOutOfMemory):
        eventrec.fit(example, recipe)


def test_running_out_of_memory_in_the_text_tower(monkeypatch):
    monkeypatch.setattr(toy_colours.Colours, "text_encoder", raising(torch.OutOfMemoryError()))
    with pytest.raises(GpuOutOfMemory):
        eventrec.zero_shot(["red", "blue"], eventrec.make_recipe(backbone="toy-colours"))


@pytest.mark.parametrize("step", [(Learner, "__init__"), (torch.optim.SGD, "step")])
def test_running_out_of_memory_in_fine_tuning(step, example, monkeypatch):
    monkeypatch.setattr(*step, raising(torch.OutOfMemoryError()))
    recipe = eventrec.make_recipe(backbone="toy", finetune=True, settings={"finetune.steps": 1})
    with pytest.raises(GpuOutOfMemory):
        eventrec.fit(example, recipe)


@pytest.mark.parametrize("step", [(Fisher, "accumulate"), (torch.Tensor, "to")])
def test_running_out_of_memory_with_a_saved_model(step, model_file, example, monkeypatch):
    monkeypatch.setattr(*step, raising(torch.OutOfMemoryError()))
    with pytest.raises(GpuOutOfMemory):
        list(eventrec.load(model_file).predict(example))
