"""The seam between a backbone's network and what runs it, and the engine that is torch itself."""

import threading
from collections.abc import Callable

import torch
from torch import Tensor, nn

from eventrec.errors import GpuOutOfMemory, is_gpu_out_of_memory
from eventrec.inference.hardware import Hardware
from eventrec.plugin import Preprocessing

# From views (B, H, W, 3) of bytes to each layer's (B, H', W', C). Threads may share one.
Engine = Callable[[Tensor], list[Tensor]]


def channels_last(network: nn.Module) -> nn.Module:
    for module in network.modules():
        if isinstance(module, nn.Conv2d):
            module.to(memory_format=torch.channels_last)
    return network


def standardise(views: Tensor, preprocessing: Preprocessing) -> Tensor:
    """(B, H, W, 3) bytes -> a network's input (B, 3, H, W), with the channels last in memory."""
    mean, std = (
        255 * torch.tensor(values, device=views.device)
        for values in (preprocessing.mean, preprocessing.std)
    )
    return ((views.float() - mean) / std).permute(0, 3, 1, 2)


class OnViews(nn.Module):
    """A backbone's network with an engine's input and output: what every engine is made from."""

    def __init__(self, network: nn.Module, preprocessing: Preprocessing):
        super().__init__()
        self.network, self.preprocessing = network, preprocessing
        self.eval().requires_grad_(False)

    def forward(self, views: Tensor) -> tuple[Tensor, ...]:
        maps = self.network(standardise(views, self.preprocessing))
        return tuple(layer.permute(0, 2, 3, 1) for layer in maps)


class TorchEngine:
    """Takes over the module, and gives maps in the precision that it computes in."""

    def __init__(self, module: OnViews, hardware: Hardware):
        self.hardware, self.batch_values = hardware, hardware.batch_values
        self.dtype: torch.dtype = getattr(torch, hardware.precision)
        self.module = channels_last(module.to(hardware.device))
        for part in module.modules():
            if isinstance(part, nn.Conv2d | nn.Linear):
                part.to(self.dtype)  # once, where autocast would do it for every batch
        self._in_use = threading.Lock()  # a network with hooks keeps a batch's maps on itself

    def __call__(self, views: Tensor) -> list[Tensor]:
        with self._in_use:
            return self._run_in_parts(views)

    def _run_in_parts(self, views: Tensor) -> list[Tensor]:
        while True:
            size = min(len(views), max(1, self.batch_values // views[0].numel()))
            try:
                parts = [self._run(part) for part in views.tensor_split(-(-len(views) // size))]
                return [torch.cat(maps) for maps in zip(*parts, strict=True)]
            except RuntimeError as error:
                if not is_gpu_out_of_memory(error):
                    raise
                self.batch_values = size // 2 * views[0].numel()  # for later batches too
            if not self.batch_values:
                raise GpuOutOfMemory

    def _run(self, views: Tensor) -> list[Tensor]:
        device = self.hardware.device
        if device.type == "cuda":
            views = views.pin_memory().to(device, non_blocking=True)
        half = self.dtype != torch.float32
        with (
            torch.no_grad(),
            torch.autocast(device.type, self.dtype if half else None, half),
            self.hardware.exact(),
        ):
            return [layer.to(self.dtype) for layer in self.module(views)]
