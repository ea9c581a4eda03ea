"""A backbone with its weights and the layers wanted of it: one forward pass for each view."""

import hashlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from eventrec.errors import UsageError
from eventrec.inference.cache import weights_cache
from eventrec.inference.engine import OnViews
from eventrec.inference.hardware import Hardware
from eventrec.inference.once import made_once
from eventrec.inference.runner import Runner
from eventrec.plugin import Backbone
from eventrec.plugin.registry import registry
from eventrec.plugin.weights import hub, store
from eventrec.recipes.tuned import Tuned, is_tuned_file
from eventrec.tensors import checksum
from eventrec.terminal import log


@dataclass(eq=False)
class Source:
    name: str
    options: dict[str, Any]
    backbone: Backbone
    hardware: Hardware
    layers: list[str] = field(default_factory=list)
    weights: Path | None = None  # safetensors
    sha256: str | None = None  # of the weights as they were published or supplied
    supplied: Path | None = None  # the user's file for this run
    fitted_sha256: str | None = None  # of the weights that a saved model was fitted with

    @property
    def architecture(self) -> tuple[str, dict[str, Any]]:
        """The installed backbone that builds the network, with its options."""
        if isinstance(self.backbone, Tuned):
            return self.backbone.header.backbone, self.backbone.header.options
        return self.name, self.options

    @property
    def identity(self) -> str:
        """The network, as its package's version defines it."""
        plugin = registry().find("backbone", self.architecture[0])
        return repr((*self.architecture, plugin.package, plugin.version))

    @made_once
    def key(self) -> str:
        """For what is cached. A plugin's code may change while its version stays the same."""
        cls = registry().find("backbone", self.architecture[0]).load()
        file = Path(inspect.getfile(cls))
        files = sorted(file.parent.rglob("*.py")) if "." in cls.__module__ else [file]
        code = hashlib.sha256(b"".join(f.read_bytes() for f in files if f.is_file())).hexdigest()
        return repr((self.identity, self.sha256, code))

    @made_once
    def runner(self) -> Runner:
        """Once the layers and weights are settled."""
        preprocessing = self.backbone.preprocessing

        def build() -> OnViews:
            return OnViews(self.backbone.network(self.layers, self.weights), preprocessing)

        return Runner(self.name, self.key, self.layers, preprocessing, build, self.hardware)

    def find_weights(self, supplied: Path | None) -> None:
        """The user's file for this run, else the one they added, else the published one."""
        if isinstance(self.backbone, Tuned):
            if supplied and is_tuned_file(self.name):
                raise UsageError(f"{self.name} holds its own weights; drop --weights.")
            self.sha256 = checksum("", self.backbone.state)
            return
        file: store.WeightsFile | None
        with weights_cache() as cache:
            if supplied:
                file = store.identify(supplied, cache.digest, str(supplied))
            else:
                file = store.recall(self.name) or self._published(cache.digest)
        if file:
            self.weights, self.sha256, self.supplied = file.path, file.sha256, supplied
        if file and file.origin:
            words = "%s has user-supplied weights: %s (SHA-256 %.12s)."
            log.info(words, self.name, file.origin, file.sha256)

    def _published(self, digest: Callable[[Path], str]) -> store.WeightsFile | None:
        record = registry().find("backbone", self.name).component.weights
        pinned = record.sha256 if record else None
        if self.fitted_sha256 and self.fitted_sha256 != pinned:
            # The name may stand for a newer upload by now.
            earlier = hub.earlier_download(self.fitted_sha256, digest)
            if earlier:
                return store.identify(earlier, digest)
        if record:
            return store.fetch(self.name, record, digest)
        path = self.backbone.weights()
        return store.identify(path, digest) if path else None
