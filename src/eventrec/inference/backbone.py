"""A backbone with its weights and the layers wanted of it: one forward pass for each view."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from eventrec.errors import UsageError
from eventrec.inference.engine import OnViews
from eventrec.inference.hardware import Hardware
from eventrec.inference.network import Network
from eventrec.inference.openvino.conversion import Conversion
from eventrec.inference.prepared import Prepared, read_prepared
from eventrec.inference.runner import Runner
from eventrec.inference.weights import find_weights
from eventrec.plugin import Backbone, State
from eventrec.plugin.registry import Installed, registry
from eventrec.recipes.adapted import Adapted
from eventrec.recipes.tuned import Tuned, is_tuned_file
from eventrec.tensors import checksum


@dataclass(frozen=True)
class BackboneRequest:
    """All that it takes to load a backbone, here or on a Ray worker."""

    name: str
    options: dict[str, Any]
    component: Backbone
    layers: Sequence[str]
    supplied: Path | None = None  # the user's weights for this job
    fitted_sha256: str | None = None  # of the weights that a saved model was fitted with
    int8_ranges: State = field(default_factory=dict)

    @property
    def architecture(self) -> tuple[str, dict[str, Any]]:
        """The installed backbone that builds the network, with its options."""
        if isinstance(self.component, Tuned):
            return self.component.header.backbone, self.component.header.options
        return self.name, self.options

    @property
    def plugin(self) -> Installed:
        return registry().find("backbone", self.architecture[0])

    @property
    def identity(self) -> str:
        """The network, as its package's version defines it."""
        return repr((*self.architecture, self.plugin.package, self.plugin.version))


@dataclass(frozen=True, eq=False)
class LoadedBackbone:
    request: BackboneRequest
    weights: Path | None  # safetensors
    sha256: str | None  # of the weights as they were published or supplied
    runner: Runner
    prepared: Prepared
    text_key: str  # as `key`, for the text tower, which fine-tuning never changes

    @property
    def name(self) -> str:
        return self.request.name

    @property
    def component(self) -> Backbone:
        return self.request.component

    @property
    def layers(self) -> Sequence[str]:
        return self.request.layers

    @property
    def hardware(self) -> Hardware:
        return self.runner.hardware

    @property
    def key(self) -> str:
        """For what is cached: the network, its weights and the version of its output."""
        return self.runner.network.identity

    def running_in(self, hardware: Hardware, int8_ranges: State) -> LoadedBackbone:
        runner = replace(self.runner, hardware=hardware, int8_ranges=int8_ranges)
        return replace(self, runner=runner)

    def describe_arithmetic(self) -> str:
        """How its maps are computed. A backbone that declares a version outlasts the engine's."""
        engine, engine_version, precision = self.runner.describe()
        lasting = self.request.plugin.component.version is not None
        return repr((engine, None if lasting else engine_version, precision))


def load_backbone(request: BackboneRequest, hardware: Hardware) -> LoadedBackbone:
    """Find its weights, downloading them if need be. The network is built when it first runs."""
    component, weights, sha256 = request.component, None, None
    if isinstance(component, Tuned) and not isinstance(component, Adapted):
        if request.supplied and is_tuned_file(request.name):
            raise UsageError(f"{request.name} holds its own weights; drop --weights.")
        sha256 = checksum("", component.state)
    elif file := find_weights(request.name, component, request.supplied, request.fitted_sha256):
        weights, sha256 = file.path, file.sha256

    def build() -> OnViews:
        return OnViews(component.network(request.layers, weights), component.preprocessing)

    key = repr((*request.architecture, sha256, request.plugin.output_version))
    prepared, layers = read_prepared(component, sha256), list(request.layers)
    text_key = key
    if isinstance(component, Adapted):
        key += checksum("", component.state)
        # int8 ranges are named by their layers' weights, so changed layers stay in floating point.
        prepared = replace(read_prepared(component.base, sha256), probe_maps=None)
    known = prepared.probe_maps if layers == [component.layers.usual_global] else None
    network = Network(request.name, key, layers, component.preprocessing, build, known)
    runner = Runner(Conversion(network), hardware, request.int8_ranges)
    return LoadedBackbone(request, weights, sha256, runner, prepared, text_key)
