"""Managing the weights that a backbone's name stands for."""

from pathlib import Path

from eventrec.errors import EventrecError
from eventrec.files import StrPath, sha256
from eventrec.inference.backbone import Source
from eventrec.inference.hardware import Hardware
from eventrec.photos.find import must_exist
from eventrec.plugin import ReadsText
from eventrec.plugin.registry import registry
from eventrec.plugin.weights import store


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
    source = Source(name, {}, backbone, Hardware.choose("cpu", "float32"))
    source.find_weights(None)
    if isinstance(backbone, ReadsText):  # for its tokenizer
        backbone.text_encoder(source.weights)


def remove_weights(name: str) -> None:
    """Delete the weights added for a backbone, or else those downloaded to the weights folder."""
    record = registry().find("backbone", name).component.weights
    if not (store.remove(name) or (record and store.forget_download(record))):
        raise EventrecError(
            f"Nothing was added or downloaded for {name} in {store.weights_folder()}."
        )
