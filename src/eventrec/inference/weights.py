"""Finding and managing the weights that a backbone's name stands for."""

from collections.abc import Callable
from pathlib import Path

from eventrec.errors import EventrecError
from eventrec.files import StrPath, sha256
from eventrec.inference.cache import weights_cache
from eventrec.photos.find import must_exist
from eventrec.plugin import Backbone, ReadsText
from eventrec.plugin.registry import registry
from eventrec.plugin.weights import hub, store
from eventrec.plugin.weights.folder import weights_folder
from eventrec.terminal import log


def find_weights(
    name: str, backbone: Backbone, supplied: Path | None = None, fitted_sha256: str | None = None
) -> store.WeightsFile | None:
    """The user's file for this job, else the one they added, else the published one."""
    file: store.WeightsFile | None
    with weights_cache() as cache:
        if supplied:
            file = store.identify(supplied, cache.digest, str(supplied))
        else:
            file = store.recall(name) or _published(name, backbone, fitted_sha256, cache.digest)
    if file and file.origin:
        log.info(
            "%s has user-supplied weights: %s (SHA-256 %.12s).", name, file.origin, file.sha256
        )
    return file


def _published(
    name: str, backbone: Backbone, fitted_sha256: str | None, digest: Callable[[Path], str]
) -> store.WeightsFile | None:
    record = registry().find("backbone", name).component.weights
    pinned = record.sha256 if record else None
    if fitted_sha256 and fitted_sha256 != pinned:
        # The name may stand for a newer upload than the one that a saved model was fitted with.
        earlier = hub.earlier_download(fitted_sha256, digest)
        if earlier:
            return store.identify(earlier, digest)
    if record:
        return store.fetch(name, record, digest)
    path = backbone.weights()
    return store.identify(path, digest) if path else None


def add_weights(name: str, path: StrPath, *, force: bool = False) -> None:
    """Make a copy of the file the lasting source for a backbone, once it is seen to fit."""
    backbone = registry().create("backbone", name)
    must_exist(Path(path))
    if store.recall(name) and not force:
        raise EventrecError(f"{name} has added weights already; add --force to replace them.")
    file = store.identify(Path(path), sha256, str(Path(path).absolute()))
    backbone.network([backbone.layers.usual_global], file.path)
    store.add(name, file)


def fetch_weights(name: str) -> None:
    """Download a backbone's weights now, unless they are on disk."""
    backbone = registry().create("backbone", name)
    file = find_weights(name, backbone)
    if isinstance(backbone, ReadsText):  # for its tokenizer
        backbone.text_encoder(file.path if file else None)


def remove_weights(name: str) -> None:
    """Delete the weights added for a backbone, or else those downloaded to the weights folder."""
    record = registry().find("backbone", name).component.weights
    if not (store.remove(name) or (record and store.forget_download(record))):
        raise EventrecError(f"Nothing was added or downloaded for {name} in {weights_folder()}.")
