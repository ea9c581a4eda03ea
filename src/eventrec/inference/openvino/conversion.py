"""Converting a network for OpenVINO, checking it against torch, and keeping the results.

Later jobs load the compiled network from the cache, and build no torch network.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from eventrec.errors import reason
from eventrec.inference.cache import weights_cache
from eventrec.inference.engine import Engine
from eventrec.inference.failures import is_lasting
from eventrec.inference.network import Network
from eventrec.inference.once import SETTING_UP
from eventrec.plugin import State
from eventrec.recipes.recipe import Precision
from eventrec.tensors import checksum
from eventrec.terminal import log

SAME = 0.9999  # the least cosine between a converted network's maps and torch's


class Conversion:
    """OpenVINO is imported only when a method needs it, since a job on a GPU never does."""

    def __init__(self, network: Network):
        self.network = network
        self.failed_this_time = False  # for a cause that may pass, such as a full disk
        self._tried = False
        self._converted: Any = None

    def load(
        self, precision: Precision, int8_ranges: State, one_stream: bool = False
    ) -> Engine | None:
        """What `compile` made in an earlier job, or None."""
        from eventrec.inference.openvino.engine import OpenVinoEngine

        with weights_cache() as cache:
            if kept := cache.get_file(self._key(precision, int8_ranges)):
                with suppress(RuntimeError):  # made on a machine that only looks like this one
                    return OpenVinoEngine.load(kept, precision, one_stream)
        return None

    def compile(self, precision: Precision, int8_ranges: State) -> Engine | None:
        """None if the network can't be converted exactly."""
        from eventrec.inference.openvino.engine import OpenVinoEngine
        from eventrec.inference.openvino.int8 import quantise

        if kept := self.load(precision, int8_ranges):
            return kept
        # int8 has its own check, which is enough for a network that is known to convert.
        is_known = precision == "int8" and self.network.shipped_maps is not None
        converted = self._convert_and_check(check=False) if is_known else self._convert()
        if converted is None:
            return None
        if precision == "int8":
            converted = quantise(converted.clone(), int8_ranges)
        engine = OpenVinoEngine.compile(converted, precision)
        with weights_cache() as cache:
            cache.put_file(self._key(precision, int8_ranges), engine.export())
        return engine

    def _key(self, precision: Precision, int8_ranges: State) -> bytes:
        from eventrec.inference.openvino.engine import machine

        ranges = checksum("", int8_ranges) if precision == "int8" else None
        return self.network.key("engine", machine(), self.network.layers, precision, ranges)

    def measure_int8_ranges(self, sample: str, views: Callable[[], Sequence[Tensor]]) -> State:
        """On batches of views, for which `sample` is a name. Empty if it can't be converted."""
        from eventrec.inference.openvino.int8 import measure_ranges

        key = self.network.key("calibration", self.network.layers, sample)
        with SETTING_UP, weights_cache() as cache:
            if kept := cache.get(key):
                return safetensors.torch.load(kept)
            converted = self._convert()
            if converted is None:
                return {}
            log.info("Measuring the ranges of %s for int8.", self.network.name)
            ranges = measure_ranges(converted, views())
            cache.put(key, safetensors.torch.save(ranges))
        return ranges

    def release(self) -> None:
        """Free the converted network, which is a second copy of the weights."""
        self._tried, self._converted = False, None

    def _convert(self) -> Any:
        if not self._tried:
            self._converted, self._tried = self._convert_and_check(), True
        return self._converted

    def _convert_and_check(self, check: bool = True) -> Any:
        from eventrec.inference.openvino.engine import OpenVinoEngine, arithmetic, convert

        network, name = self.network, self.network.name
        refused = network.key("unconvertible", torch.__version__, arithmetic(), network.layers)
        with weights_cache() as cache:
            if cache.get(refused):
                return None
        log.info("Converting %s for this CPU; later runs skip this.", name)
        module, probes = network.build(), network.draw_probes()
        wanted = network.exact_maps() if check else None
        try:
            converted = convert(module, probes[0][:2])
            if wanted:
                cosines = network.cosines(OpenVinoEngine.compile(converted, "float32"), wanted)
                if not cosines.min() >= SAME:
                    raise ValueError("it then gives other values")
        except Exception as error:  # tracing and converting raise errors of every type
            log.debug("The cause: %s", error)
            if is_lasting(error):
                log.info("%s runs in torch, as OpenVINO can't convert it exactly.", name)
                with weights_cache() as cache:
                    cache.put(refused, b"yes")
            else:
                log.warning(
                    "%s runs in torch and is not cached this time, as converting it failed (%s); "
                    "if that goes on, set EVENTREC_ENGINE=torch.",
                    name,
                    reason(error),
                )
                self.failed_this_time = True
            return None
        return converted
