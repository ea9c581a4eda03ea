"""Gives a network its engine and precision. A reduced precision is checked against float32."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from eventrec.errors import explain_gpu_memory, reason
from eventrec.inference.cache import weights_cache
from eventrec.inference.engine import Engine, TorchEngine
from eventrec.inference.failures import is_lasting
from eventrec.inference.hardware import Hardware, chosen_engine, fastest_float
from eventrec.inference.network import Network
from eventrec.inference.once import once
from eventrec.inference.openvino.conversion import Conversion
from eventrec.plugin import State
from eventrec.recipes.recipe import Precision
from eventrec.tensors import checksum
from eventrec.terminal import log

CLOSE = 0.998  # the least mean cosine between half precision and float32, for `auto`
# Likewise for int8, which costs a map with a grid more. docs/running.md has what networks keep.
CLOSE_INT8_GLOBAL, CLOSE_INT8_LOCAL = 0.95, 0.85


@dataclass(frozen=True)
class Runner:
    """Its methods may convert and check the network, the first time on a machine."""

    conversion: Conversion
    hardware: Hardware
    int8_ranges: State

    @property
    def network(self) -> Network:
        return self.conversion.network

    @property
    def cacheable(self) -> bool:
        """False once torch stands in for OpenVINO in this job only: `describe` is then untrue."""
        return not self.conversion.failed_this_time

    @once
    def choose_precision(self) -> Precision:
        """Without ranges that hold on this machine, int8 gives way to `auto`."""
        asked = self.hardware.precision
        if asked == "int8":
            if self.int8_ranges and self._uses_openvino(asked) and self._holds(asked):
                return asked
        elif asked == "float32" or not self.hardware.auto:
            return asked
        half = fastest_float(self.hardware.device)
        return half if half != "float32" and self._holds(half) else "float32"

    @once
    def describe(self) -> tuple[str, str, str]:
        """For the maps' cache keys: the engine, its version, and the precision."""
        precision = self.choose_precision()
        if not self._uses_openvino(precision):
            return f"torch {self.hardware.device.type}", str(torch.__version__), precision
        from eventrec.inference.openvino.engine import VERSION

        return "OpenVINO", VERSION, f"{precision} {self._int8_digest(precision)}"

    @once
    def open_engine(self) -> Engine:
        """A job that the cache serves never calls this, and so never loads the network."""
        engine = self._open(self.choose_precision())
        self.conversion.release()
        return engine

    @once
    def open_engine_for_one_view(self) -> Engine:
        """It gives the view every core. The usual engine shares them among the views of a batch."""
        precision, engine = self.choose_precision(), None
        if self._uses_openvino(precision):
            engine = self.conversion.load(precision, self.int8_ranges, one_stream=True)
        if engine is None:
            return self.open_engine()
        self.conversion.release()
        return engine

    def quantised_on(self, sample: str, views: Callable[[], Sequence[Tensor]]) -> Runner:
        """A runner with int8 ranges from these batches of views, for which `sample` is a name."""
        if not self._uses_openvino("int8"):
            return self
        return replace(self, int8_ranges=self.conversion.measure_int8_ranges(sample, views))

    def _uses_openvino(self, precision: Precision) -> bool:
        """Whether to try it. It has no bfloat16 on a CPU without it, where torch emulates."""
        device = self.hardware.device
        native = precision in ("float32", "int8", fastest_float(device))
        return chosen_engine() == "auto" and device.type == "cpu" and native

    def _open(self, precision: Precision) -> Engine:
        if self._uses_openvino(precision):
            engine = self.conversion.compile(precision, self.int8_ranges)
            if engine:
                return engine
        return self._in_torch("float32" if precision == "int8" else precision)

    @explain_gpu_memory()
    def _in_torch(self, precision: Precision) -> Engine:
        return TorchEngine(self.network.build(), replace(self.hardware, precision=precision))

    def _holds(self, precision: Precision) -> bool:
        """Known layer by layer, so that a job on some of another's layers needs no new check."""
        name, layers = self.network.name, self.network.layers
        how = (precision, self._arithmetic(precision), self._int8_digest(precision))
        bars = (CLOSE, CLOSE_INT8_GLOBAL, CLOSE_INT8_LOCAL)
        keys = [self.network.key("holds", how, bars, layer) for layer in layers]
        with weights_cache() as cache:
            verdicts = [kept == b"yes" for kept in map(cache.get, keys) if kept]
            if len(verdicts) < len(keys):
                checked = self._check(precision)
                if checked is None:
                    return False
                verdicts = checked
                if self.cacheable:
                    for key, holds in zip(keys, verdicts, strict=True):
                        cache.put(key, b"yes" if holds else b"no")
        if all(verdicts):
            return True
        if precision == "int8":
            log.warning("%s runs in floating point, as int8 changes its features here.", name)
        else:
            log.info("%s runs in float32, as %s changes its features.", name, precision)
        return False

    @explain_gpu_memory()
    def _check(self, precision: Precision) -> list[bool] | None:
        """Whether each layer stays close to float32, or None if that can't be found out now."""
        if precision == "int8" and (shipped := self.network.shipped_maps) is not None:
            sizes = [len(views) for views in self.network.draw_probes()]
            wanted = [[maps] for maps in shipped.split(sizes)]
        elif self.hardware.device.type == "cpu":
            wanted = self.network.exact_maps()
        else:
            exact = self._in_torch("float32")
            wanted = [exact(views) for views in self.network.draw_probes()]
            del exact  # a GPU may have no room for two copies
        try:
            if precision == "int8":
                engine = self.conversion.compile(precision, self.int8_ranges)
            else:
                engine = self._open(precision)
            if engine is None:
                return None
            cosines = self.network.cosines(engine, wanted).mean(0).tolist()
        except (TypeError, RuntimeError) as error:
            if is_lasting(error):  # an operation that doesn't have this precision
                return [False] * len(self.network.layers)
            words = "%s doesn't run in %s this time (%s)."
            log.warning(words, self.network.name, precision, reason(error))
            return None
        bars = [_least_cosine(precision, maps) for maps in wanted[0]]
        return [cosine >= bar for cosine, bar in zip(cosines, bars, strict=True)]

    def _arithmetic(self, precision: Precision) -> str:
        """What a check's result depends on, apart from the network. Machines may share a cache."""
        device = self.hardware.device
        if self._uses_openvino(precision):
            from eventrec.inference.openvino.engine import arithmetic

            processor = arithmetic()
        elif device.type == "cuda":
            processor = torch.cuda.get_device_name(device)
        else:
            processor = torch.backends.cpu.get_cpu_capability()
        return repr((str(torch.__version__), processor))

    def _int8_digest(self, precision: Precision) -> str | None:
        return checksum("", self.int8_ranges) if precision == "int8" else None


def _least_cosine(precision: Precision, maps: Tensor) -> float:
    """For a layer that gives these maps (B, H, W, C)."""
    if precision != "int8":
        return CLOSE
    return CLOSE_INT8_GLOBAL if maps.shape[1:3] == (1, 1) else CLOSE_INT8_LOCAL
