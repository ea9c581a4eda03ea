"""Gives a network its engine and precision, each checked against torch in float32.

What the checks find is kept with the converted networks, so a later run builds no torch network.
"""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from eventrec.errors import reason, unknown
from eventrec.inference.cache import Cache, weights_cache
from eventrec.inference.engine import Engine, OnViews, TorchEngine
from eventrec.inference.failures import cause_of, is_lasting
from eventrec.inference.hardware import Hardware, Precision, fastest_float
from eventrec.inference.once import SETTING_UP, made_once
from eventrec.inference.views import make_views
from eventrec.photos.example import one_of_each
from eventrec.plugin import Preprocessing, State
from eventrec.tensors import checksum
from eventrec.terminal import log

SAME = 0.9999  # the least cosine between a converted network's maps and torch's
CLOSE = 0.998  # the least mean cosine between half precision and float32, for `auto`
# Likewise for int8, which costs a map with a grid more. docs/running.md has what networks keep.
CLOSE_INT8_GLOBAL, CLOSE_INT8_LOCAL = 0.95, 0.85


@dataclass
class Runner:
    name: str
    identity: str  # all that makes the network what it is, apart from `layers`
    layers: Sequence[str]
    preprocessing: Preprocessing
    build: Callable[[], OnViews]
    hardware: Hardware
    quantised: State | None = None  # the calibration for int8; set before the network first runs
    # False once torch stands in for OpenVINO in this job only: `description` is then untrue.
    cacheable: bool = field(default=True, init=False)

    @made_once
    def precision(self) -> Precision:
        """Without a quantised network that holds here, int8 gives way to `auto`."""
        asked = self.hardware.precision
        if asked == "int8" and self.quantised and self._converts("int8") and self._holds("int8"):
            return asked
        if asked == "int8" or (self.hardware.auto and asked != "float32"):
            half = fastest_float(self.hardware.device)
            return half if half != "float32" and self._holds(half) else "float32"
        return asked

    @made_once
    def description(self) -> str:
        """How the maps are computed, for their cache keys."""
        if not self._converts(self.precision):
            return repr((str(torch.__version__), self.hardware.device.type, self.precision))
        from eventrec.inference.openvino.engine import VERSION

        return repr((VERSION, self.precision, self._int8_digest(self.precision)))

    @made_once
    def engine(self) -> Engine:
        """Opened on first use, so that a job served by the cache never loads the network."""
        engine = self._open(self.precision)
        vars(self).pop("_network", None)  # a second copy of the weights
        return engine

    def calibrate(self, sample: str, views: Callable[[], Sequence[Tensor]]) -> None:
        """Quantise the network on batches of views, for which `sample` is a name."""
        if not self._converts("int8"):
            return
        from eventrec.inference.openvino import int8

        key = self._key("calibration", self.layers, sample)
        with SETTING_UP, weights_cache() as cache:
            if kept := cache.get(key):
                self.quantised = safetensors.torch.load(kept)
            elif self._network is not None:
                log.info("Calibrating %s for int8.", self.name)
                self.quantised = int8.calibrate(self._network, views())
                cache.put(key, safetensors.torch.save(self.quantised))

    def _converts(self, precision: Precision) -> bool:
        """Whether to try OpenVINO. It has no bfloat16 on a CPU without it, where torch emulates."""
        if (engine := os.environ.get("EVENTREC_ENGINE") or "auto") not in ("auto", "torch"):
            raise unknown("engine for EVENTREC_ENGINE", engine, ("auto", "torch"))
        device = self.hardware.device
        native = precision in ("float32", "int8", fastest_float(device))
        return engine == "auto" and device.type == "cpu" and native

    def _open(self, precision: Precision) -> Engine:
        if self._converts(precision) and (engine := self._compiled(precision)):
            return engine
        precision = "float32" if precision == "int8" else precision
        return TorchEngine(self.build(), replace(self.hardware, precision=precision))

    def _compiled(self, precision: Precision) -> Engine | None:
        from eventrec.inference.openvino.engine import OpenVinoEngine, machine
        from eventrec.inference.openvino.int8 import quantise

        key = self._key("engine", machine(), self.layers, precision, self._int8_digest(precision))
        with weights_cache() as cache:
            if kept := cache.get_file(key):
                with suppress(RuntimeError):  # made on a machine that only looks like this one
                    return OpenVinoEngine.load(kept, precision)
            if (network := self._network) is None:
                return None
            if precision == "int8":
                network = quantise(network.clone(), self.quantised or {})
            engine = OpenVinoEngine.compile(network, precision)
            cache.put_file(key, engine.export())
        return engine

    @made_once
    def _network(self) -> Any:
        with weights_cache() as cache:
            return self._converted(cache)

    def _converted(self, cache: Cache) -> Any:
        """The network for OpenVINO, if that gives what torch gives; else None."""
        from eventrec.inference.openvino.engine import OpenVinoEngine, convert

        refused = self._key("unconvertible", self._arithmetic("float32"), self.layers)
        if cache.get(refused):
            return None
        log.info("Converting %s for this CPU; later runs skip this.", self.name)
        module = self.build()
        wanted = [module(views) for views in self._probes]
        try:
            network = convert(module, self._probes[0][:2])
            found = _cosines(OpenVinoEngine.compile(network, "float32"), self._probes, wanted)
            if not found.min() >= SAME:
                raise ValueError("it then gives other values")
        except MemoryError:
            raise
        except Exception as error:  # tracing and converting raise errors of every type
            log.debug("The cause: %s", error)
            if is_lasting(error):
                log.info("%s runs in torch, as OpenVINO can't convert it exactly.", self.name)
                cache.put(refused, b"yes")
            else:
                log.warning(
                    "%s runs in torch and is not cached this time, as converting it failed (%s); "
                    "if that goes on, set EVENTREC_ENGINE=torch.",
                    self.name,
                    reason(cause_of(error)),
                )
                self.cacheable = False
            return None
        return network

    def _holds(self, precision: Precision) -> bool:
        """Known layer by layer, so that a job on some of another's layers needs no new check."""
        how = (precision, self._arithmetic(precision), self._int8_digest(precision))
        bars = (CLOSE, CLOSE_INT8_GLOBAL, CLOSE_INT8_LOCAL)
        keys = [self._key("holds", how, bars, layer) for layer in self.layers]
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
            log.warning("%s runs in floating point, as int8 changes its features here.", self.name)
        else:
            log.info("%s runs in float32, as %s changes its features.", self.name, precision)
        return False

    def _check(self, precision: Precision) -> list[bool] | None:
        """Whether each layer stays close to float32, or None if that can't be found out now."""
        exact = TorchEngine(self.build(), replace(self.hardware, precision="float32"))
        wanted = [exact(views) for views in self._probes]
        try:
            engine = self._compiled("int8") if precision == "int8" else self._open(precision)
            if engine is None:
                return None
            cosines = _cosines(engine, self._probes, wanted).mean(0).tolist()
        except (TypeError, RuntimeError) as error:
            if is_lasting(error):  # an operation that doesn't have this precision
                return [False] * len(self.layers)
            log.warning("%s doesn't run in %s this time (%s).", self.name, precision, reason(error))
            return None
        bars = [_least_cosine(precision, maps) for maps in wanted[0]]
        return [cosine >= bar for cosine, bar in zip(cosines, bars, strict=True)]

    def _arithmetic(self, precision: Precision) -> str:
        """What a check's result depends on, apart from the network. Machines may share a cache."""
        device = self.hardware.device
        if self._converts(precision):
            from eventrec.inference.openvino.engine import arithmetic

            processor = arithmetic()
        elif device.type == "cuda":
            processor = torch.cuda.get_device_name(device)
        else:
            processor = torch.backends.cpu.get_cpu_capability()
        return repr((str(torch.__version__), processor))

    @made_once
    def _probes(self) -> list[Tensor]:
        """Batches of three sizes and shapes. They are drawn, so no user's photo affects another."""
        pictures = one_of_each()
        upright, square = pictures[3].resize((256, 336)), pictures[4].resize((256, 256))
        return [
            torch.cat([make_views(picture, "single", self.preprocessing)[0] for picture in batch])
            for batch in (pictures[:3], [upright], [square])
        ]

    def _int8_digest(self, precision: Precision) -> str | None:
        return self._checksum if precision == "int8" else None

    @made_once
    def _checksum(self) -> str:
        return checksum("", self.quantised or {})

    def _key(self, *facts: object) -> bytes:
        return hashlib.sha256(repr((self.identity, self.preprocessing, facts)).encode()).digest()


def _least_cosine(precision: Precision, maps: Tensor) -> float:
    """For a layer that gives these maps (B, H, W, C)."""
    if precision != "int8":
        return CLOSE
    return CLOSE_INT8_GLOBAL if maps.shape[1:3] == (1, 1) else CLOSE_INT8_LOCAL


def _cosines(
    engine: Engine, batches: Sequence[Tensor], wanted: Sequence[Sequence[Tensor]]
) -> Tensor:
    """(views, layers). Maps of another shape have no cosine, and two maps of zeros have 1."""

    def cosine(a: Tensor, b: Tensor) -> Tensor:
        if a.shape != b.shape:
            raise ValueError("it then gives maps of other shapes")
        a, b = (maps.flatten(1).double().cpu() for maps in (a, b))
        return torch.where((a == b).all(1), 1.0, torch.cosine_similarity(a, b, eps=1e-30))

    return torch.cat(
        [
            torch.stack([cosine(a, b) for a, b in zip(engine(views), maps, strict=True)], 1)
            for views, maps in zip(batches, wanted, strict=True)
        ]
    )
