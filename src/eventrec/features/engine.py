"""Runs a backbone's network on a device, at a precision."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, Self, cast, get_args

import torch
from torch import Tensor, nn

from eventrec.errors import EventrecError, UsageError, reason, unknown
from eventrec.plugin import Preprocessing

Precision = Literal["float32", "bfloat16"]


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: Precision

    @classmethod
    def choose(cls, device: str, precision: str, fitted: Precision | None = None) -> Self:
        """Settle "auto". A saved model keeps the precision it was `fitted` in, where it can."""
        chosen = _device(device)
        if precision == "auto":
            fast = fitted != "float32" and _has_bfloat16(chosen)
            return cls(chosen, "bfloat16" if fast else "float32")
        if precision not in get_args(Precision):
            raise unknown("precision", precision, ["auto", *get_args(Precision)])
        return cls(chosen, cast(Precision, precision))

    @property
    def batch_values(self) -> int:
        """Input values in a batch. Larger batches gain nothing on a CPU, and cost memory."""
        return 2**20 if self.device.type == "cpu" else 2**23

    def autocast(self) -> AbstractContextManager[object]:
        return torch.autocast(self.device.type, torch.bfloat16, self.precision == "bfloat16")

    def exact(self) -> AbstractContextManager[object]:
        """By default cuDNN computes "float32" with 10-bit mantissas, and adds in any order."""
        return torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and "LOCAL_RANK" in os.environ:  # torchrun: a GPU for each process
        name = f"cuda:{os.environ['LOCAL_RANK']}"
    kind = name.partition(":")[0]
    if kind not in ("cpu", "cuda"):
        raise unknown("device", name, ["auto", "cpu", "cuda"])
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        why = reason(error).split(". ")[0]
        raise UsageError(f"The device '{name}' can't be used ({why}); try --device cpu.") from None


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return torch.cpu._is_avx512_bf16_supported()


def channels_last(network: nn.Module) -> nn.Module:
    for module in network.modules():
        if isinstance(module, nn.Conv2d):
            module.to(memory_format=torch.channels_last)
    return network


def standardise(views: Tensor, preprocessing: Preprocessing) -> Tensor:
    """(B, H, W, 3) bytes -> a network's input (B, 3, H, W), with the channels last in memory."""
    mean, std = 255 * torch.tensor([preprocessing.mean, preprocessing.std], device=views.device)
    return views.sub(mean).div_(std).permute(0, 3, 1, 2)


class Engine:
    """A network made ready for inference."""

    def __init__(self, network: nn.Module, preprocessing: Preprocessing, hardware: Hardware):
        self.preprocessing, self.hardware = preprocessing, hardware
        self.network = channels_last(network.eval().requires_grad_(False).to(hardware.device))
        for module in self.network.modules():
            if isinstance(module, nn.Conv2d | nn.Linear) and hardware.precision == "bfloat16":
                module.bfloat16()  # once, where autocast would do it for every batch

    def __call__(self, views: Tensor) -> list[Tensor]:
        """(B, H, W, 3) bytes -> each layer's (B, H', W', C), in the engine's precision."""
        size = max(1, self.hardware.batch_values // views[0].numel())
        parts = [self._run(part) for part in views.tensor_split(-(-len(views) // size))]
        return [torch.cat(maps) for maps in zip(*parts, strict=True)]

    def _run(self, views: Tensor) -> list[Tensor]:
        pixels = standardise(views.to(self.hardware.device), self.preprocessing)
        try:
            with torch.no_grad(), self.hardware.autocast(), self.hardware.exact():
                maps: Sequence[Tensor] = self.network(pixels)
        except torch.OutOfMemoryError:
            raise EventrecError("The GPU ran out of memory; free it or use --device cpu.") from None
        dtype = getattr(torch, self.hardware.precision)
        return [layer.permute(0, 2, 3, 1).to(dtype) for layer in maps]
