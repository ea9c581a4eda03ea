"""Runs a backbone's network on a device, at a precision."""

from collections.abc import Sequence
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


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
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


class Engine:
    """A network made ready for inference."""

    def __init__(self, network: nn.Module, preprocessing: Preprocessing, hardware: Hardware):
        self.hardware = hardware
        self.network = network.eval().requires_grad_(False).to(hardware.device)
        for module in self.network.modules():
            if isinstance(module, nn.Conv2d | nn.Linear) and hardware.precision == "bfloat16":
                module.bfloat16()  # once, where autocast would do it for every batch
            if isinstance(module, nn.Conv2d):
                module.to(memory_format=torch.channels_last)
        self.mean, self.std = (
            255 * torch.tensor(values, device=hardware.device).view(3, 1, 1)
            for values in (preprocessing.mean, preprocessing.std)
        )

    def __call__(self, views: Tensor) -> list[Tensor]:
        """(B, H, W, 3) bytes -> each layer's (B, H', W', C), in the engine's precision."""
        size = max(1, self.hardware.batch_values // views[0].numel())
        parts = [self._run(part) for part in views.tensor_split(-(-len(views) // size))]
        return [torch.cat(maps) for maps in zip(*parts, strict=True)]

    def _run(self, views: Tensor) -> list[Tensor]:
        device, half = self.hardware.device, self.hardware.precision == "bfloat16"
        pixels = (views.to(device).permute(0, 3, 1, 2) - self.mean) / self.std  # channels last
        try:
            with (
                torch.no_grad(),
                torch.autocast(device.type, torch.bfloat16, enabled=half),
                # By default cuDNN computes "float32" with 10-bit mantissas.
                torch.backends.cudnn.flags(enabled=True, allow_tf32=False),
            ):
                maps: Sequence[Tensor] = self.network(pixels)
        except torch.OutOfMemoryError:
            raise EventrecError("The GPU ran out of memory; free it or use --device cpu.") from None
        dtype = torch.bfloat16 if half else torch.float32
        return [layer.permute(0, 2, 3, 1).to(dtype) for layer in maps]
