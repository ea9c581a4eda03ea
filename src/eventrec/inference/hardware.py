"""The device that networks run on, and the precision asked of it."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Self, cast

import torch

from eventrec.errors import UsageError, explain_gpu_memory, reason, unknown
from eventrec.gpu_neighbours import use_gpu
from eventrec.recipes.recipe import Precision
from eventrec.terminal import log

CHOICES = ("auto", "float32", "bfloat16", "int8")


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: Precision
    auto: bool = False  # whether a network that `precision` doesn't suit may leave it

    @classmethod
    def choose(cls, device: str, precision: str, usual: Precision | None = None) -> Self:
        """Settle "auto". Where it can, it keeps what is `usual` for a recipe or a saved model."""
        if precision not in CHOICES:
            raise unknown("precision", precision, CHOICES)
        chosen = open_device("cpu" if (device, precision) == ("auto", "int8") else device)
        if precision == "int8" and chosen.type != "cpu":
            raise UsageError("int8 runs on the CPU only; drop --precision or --device.")
        use_gpu(chosen.index if chosen.type == "cuda" else None)
        if precision != "auto":
            return cls(chosen, cast(Precision, precision))
        if usual == "float32" or (usual == "int8" and chosen.type == "cpu"):
            return cls(chosen, usual, auto=True)
        return cls(chosen, fastest_float(chosen), auto=True)

    @property
    def gains_from_int8(self) -> bool:
        """It has been measured on x86 processors only."""
        return self.device.type == "cpu" and cpu_has("avx2") and chosen_engine() == "auto"

    @property
    def batch_values(self) -> int:
        """Input values in a batch. Larger batches gain nothing on a CPU, and cost memory."""
        return 2_600_000 if self.device.type == "cpu" else 2**23

    def autocast(self) -> AbstractContextManager[object]:
        """For training, which uses no precision narrower than bfloat16's range."""
        return torch.autocast(self.device.type, torch.bfloat16, self.precision == "bfloat16")

    def exact(self) -> AbstractContextManager[object]:
        """By default cuDNN computes "float32" with 10-bit mantissas, and adds in any order."""
        return _EXACT_CUDNN


class _ExactCudnn:
    """cuDNN's flags are global, so the first job in sets them and the last one out resets them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._jobs = 0
        self._flags = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._jobs == 0:
                self._flags.enter_context(
                    torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
                )
            self._jobs += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._jobs -= 1
            if self._jobs == 0:
                self._flags.close()


_EXACT_CUDNN = _ExactCudnn()


@contextmanager
def one_thread() -> Iterator[None]:
    """For many small operations. On a busy machine, threads mostly wait for each other."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def chosen_engine() -> str:
    engine = os.environ.get("EVENTREC_ENGINE") or "auto"
    if engine not in ("auto", "torch"):
        raise unknown("engine for EVENTREC_ENGINE", engine, ("auto", "torch"))
    return engine


def cpu_has(instructions: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(instructions))


def fastest_float(device: torch.device) -> Precision:
    if device.type == "cuda":
        return "bfloat16" if torch.cuda.get_device_capability(device)[0] >= 8 else "float16"
    return "bfloat16" if cpu_has("avx512_bf16") else "float32"


def open_device(name: str) -> torch.device:
    """The device for a value of --device, once it is seen to compute."""
    if name == "auto":
        name = _gpu_or_cpu() if torch.cuda.is_available() else "cpu"
    if name == "cuda" and "LOCAL_RANK" in os.environ:  # torchrun: a GPU for each process
        name = f"cuda:{os.environ['LOCAL_RANK']}"
    kind = name.partition(":")[0]
    if kind not in ("cpu", "cuda"):
        raise unknown("device", name, ["auto", "cpu", "cuda"])
    if name != "cpu" and (fault := _fault(name)):
        raise UsageError(f"The device '{name}' can't be used ({fault}); {_remedy(fault)}.")
    return torch.empty(0, device=name).device


@cache  # so that it is said once
def _gpu_or_cpu() -> str:
    # Under torchrun, a process that fell back alone would leave the others waiting for it.
    if "LOCAL_RANK" not in os.environ and (fault := _fault("cuda")):
        log.warning("Using the CPU, as the GPU can't be used (%s); %s.", fault, _remedy(fault))
        return "cpu"
    return "cuda"


def _fault(name: str) -> str | None:
    """Why the device can't compute, if it can't. It is "available" even with no kernels for it."""
    try:
        with explain_gpu_memory(), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # torch's own paragraphs about an old GPU
            ones = torch.ones(1, 8, 8, 8, device=name)
            # Torch's kernels, cuDNN's and cuBLAS's. Reading the result waits for their errors.
            float((torch.conv2d(ones, ones, padding=1) @ ones[..., :3, :3]).sum())
    except (RuntimeError, AssertionError) as error:
        return reason(error).split(". ")[0]
    return None


def _remedy(fault: str) -> str:
    if "no kernel image" in fault:
        return "install a build of torch for this GPU from pytorch.org, or use --device cpu"
    return "try --device cpu"
