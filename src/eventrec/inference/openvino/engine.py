"""OpenVINO, the engine for CPUs: converting, compiling and running a network."""

import logging
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

# Before OpenVINO is imported. It holds for this process, and edits no file.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import numpy as np
import openvino as ov
import openvino.opset13
import torch
from torch import Tensor

from eventrec.inference.engine import OnViews
from eventrec.inference.failures import StreamsDisagree
from eventrec.inference.hardware import fastest_float
from eventrec.recipes.recipe import Precision

Converted = Any  # an ov.Model: converted, and not yet compiled for a machine
VERSION = f"OpenVINO {ov.__version__}"
BATCH_VALUES = 8 * 224 * 224 * 3  # for one stream

ops: Any = openvino.opset13
_core = ov.Core()


def cpu_name() -> str:
    return str(_core.get_property("CPU", "FULL_DEVICE_NAME")).strip()


def arithmetic() -> str:
    """What decides the numbers that a network gives on this machine."""
    return repr((VERSION, cpu_name(), _core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")))


def machine() -> str:
    """All that a compiled network depends on, apart from the network."""
    return repr((arithmetic(), torch.get_num_threads(), _streams()))


def convert(module: OnViews, example: Tensor) -> Converted:
    """For any batch size and, unless the network is fixed, any shape of view."""
    sides = example.shape[1:3] if module.preprocessing.fixed else (-1, -1)
    free = dict.fromkeys([0] if module.preprocessing.fixed else [0, 1, 2], torch.export.Dim.AUTO)
    with _quiet(), torch.no_grad():
        program = torch.export.export(module, (example,), dynamic_shapes=(free,))
        return ov.convert_model(program, input=[(ov.PartialShape([-1, *sides, 3]), ov.Type.u8)])


class OpenVinoEngine:
    def __init__(self, compiled: Any, precision: Precision, streams: int, memory: object = None):
        self._memory = memory  # that `compiled` reads its weights from
        self.compiled = compiled
        self.requests = [compiled.create_infer_request() for _ in range(streams)]
        self._in_use = threading.Lock()  # a request holds one batch's input and output
        self._streams_agree = len(self.requests) == 1
        self.dtype = torch.bfloat16 if precision == "bfloat16" else torch.float32

    @classmethod
    def compile(cls, network: Converted, precision: Precision) -> Self:
        streams = _streams()
        compiled = _core.compile_model(network, "CPU", _settings(precision, streams))
        return cls(compiled, precision, streams)

    @classmethod
    def load(cls, path: Path, precision: Precision, one_stream: bool) -> Self:
        mapped = ov.Tensor(np.memmap(path, np.uint8, "c"), shared_memory=True)
        streams = 1 if one_stream else _streams()
        compiled = _core.import_model(mapped, "CPU", _settings(precision, streams))
        return cls(compiled, precision, streams, mapped)

    def export(self) -> memoryview:
        """What `load` reads from a file."""
        return memoryview(self.compiled.export_model().getbuffer())

    def __call__(self, views: Tensor) -> list[Tensor]:
        with self._in_use:
            maps = self._run(views)
            if len(views) > 1 and not self._streams_agree:
                self._compare_streams(views[:1])
            return maps

    def _compare_streams(self, view: Tensor) -> None:
        """On a busy machine, one stream of a new engine has been seen to give only nonsense."""
        copies = view.expand(len(self.requests), -1, -1, -1)
        for maps in self._run(copies):
            first, others = maps[:1].float(), maps[1:].float()
            if (others - first).norm() > 0.01 * first.norm():
                raise StreamsDisagree
        self._streams_agree = True

    def _run(self, views: Tensor) -> list[Tensor]:
        streams, parts = len(self.requests), []
        rounds = -(-views.numel() // (streams * BATCH_VALUES))
        shares = views.contiguous().tensor_split(min(len(views), rounds * streams))
        for start in range(0, len(shares), streams):
            running = list(zip(self.requests, shares[start:], strict=False))
            try:
                for request, share in running:
                    request.start_async([share.numpy()], share_inputs=True)
            finally:
                for request, _ in running:
                    request.wait()
            parts += [[t.data.copy() for t in request.output_tensors] for request, _ in running]
        return [
            torch.from_numpy(np.concatenate(m)).to(self.dtype) for m in zip(*parts, strict=True)
        ]


def _streams() -> int:
    """Parts of a batch that run side by side, so that a decoding thread holds up only one."""
    threads = torch.get_num_threads()
    return min(threads, max(2, threads // 4))


def _settings(precision: Precision, streams: int) -> dict[str, Any]:
    if precision == "int8":  # for the layers that stay in floating point
        precision = fastest_float(torch.device("cpu"))
    return {
        "INFERENCE_PRECISION_HINT": "bf16" if precision == "bfloat16" else "f32",
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        "NUM_STREAMS": streams,
        "ENABLE_CPU_PINNING": False,  # the decoding threads share these cores
    }


@contextmanager
def _quiet() -> Iterator[None]:
    """Tracing warns of much that the check against torch then settles."""
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)
