"""Labelled sets by name, fetched or drawn into the cache folder on first use."""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from eventrec.download import download
from eventrec.errors import unknown
from eventrec.files import cache_folder, check_unpacked_size, sha256
from eventrec.photos.example import draw_example
from eventrec.terminal import log, progress

# The SHA-256 of each split's archive, as recorded by tensorflow_datasets.
WIDER_FACE = {
    "train": "e23b76129c825cafae8be944f65310b2e1ba1c76885afe732f179c41e5ed6d59",
    "val": "f9efbd09f28c5d2d884be8c0eaef3967158c866a593fc36ab0413e4b2a58a17a",
}


def dataset(name: str) -> Path:
    """The folder of "example" or "wider-face", with train and val inside."""
    folder = cache_folder() / "datasets" / name
    if name == "example":
        _make_once(folder, draw_example)
    elif name == "wider-face":
        log.info("WIDER FACE (Yang et al.) is for research use only.")
        for split in WIDER_FACE:
            archive = folder.with_name(f"WIDER_{split}.zip")
            _make_once(folder / split, partial(_fetch_wider, split, archive))
            archive.unlink(missing_ok=True)
    else:
        raise unknown("data set", name, ["example", "wider-face"])
    return folder


def _make_once(folder: Path, fill: Callable[[Path], None]) -> None:
    """Unless the folder exists, fill a temporary one and rename it, so it is never incomplete."""
    if folder.exists():
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        made = Path(scratch, folder.name)
        fill(made)
        try:
            made.rename(folder)
        except OSError:
            if not folder.exists():  # else another process finished first
                raise


def _fetch_wider(split: str, archive: Path, folder: Path) -> None:
    if not (archive.exists() and sha256(archive) == WIDER_FACE[split]):
        hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
        url = f"{hub}/datasets/CUHK-CSE/wider_face/resolve/main/data/{archive.name}"
        download(url, archive, WIDER_FACE[split])
    check_unpacked_size(archive)
    with zipfile.ZipFile(archive) as zipped:
        members = zipped.infolist()
        with progress(f"Unpacking {archive.name}", len(members)) as advance:
            for member in members:
                zipped.extract(member, folder.parent)
                advance(1)
    shutil.move(folder.parent / archive.stem / "images", folder)
