"""The weights folder. Every file is kept as safetensors, named by the SHA-256 of its original.

    files/SHA.safetensors    what was added or downloaded
    sources/KEY.json         which of them a backbone's name or an address stands for

Files that a user passes for one run are converted into the cache folder instead.
"""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from eventrec.download import DownloadError, download
from eventrec.errors import EventrecError, WeightsUnavailable
from eventrec.files import atomic, cache_folder, check_size
from eventrec.plugin.interfaces import Preprocessing
from eventrec.plugin.weights.folder import folder_for, weights_folder
from eventrec.plugin.weights.formats import read_weights, weights_format
from eventrec.plugin.weights.hub import FILE_NAME, hub_file, is_on_disk
from eventrec.tensors import write_tensors
from eventrec.terminal import log

_HUB = "https://huggingface.co/"


@dataclass(frozen=True)
class Published:
    """The record of one set of weights."""

    source: str  # the file's address, or the page of a repository on the Hugging Face hub
    licence: str
    preprocessing: Preprocessing
    sha256: str | None = None  # or its first digits
    alternatives: tuple[str, ...] = ()  # backbones to suggest when the download fails
    hub_name: str = FILE_NAME  # the file, in a repository on the hub
    revision: str | None = None  # that repository's commit
    other_files: tuple[str, ...] = ()  # of that repository that it needs, such as a tokenizer
    page: str | None = None  # where the authors publish the file, if `source` doesn't show that

    @property
    def file_name(self) -> str:
        if self.source.startswith(_HUB):
            return f"{self.source.rpartition('/')[2]}.safetensors"
        return self.source.rpartition("/")[2]

    def offline_remedy(self, *, weights: bool = True) -> str:
        """For a repository: all the files to get by hand, so that one trip is enough."""
        names = (self.hub_name, *self.other_files) if weights else self.other_files
        page = f"{self.source}/tree/{self.revision or 'main'}"
        folder = folder_for(self.source.removeprefix(_HUB))
        return f"get {', '.join(names)} from {page} into the folder {folder}"


@dataclass(frozen=True)
class WeightsFile:
    path: Path  # safetensors
    sha256: str  # of the file as it was published or supplied
    origin: str | None = None  # where it came from, unless it is known to be the published one


def identify(path: Path, digest: Callable[[Path], str], origin: str | None = None) -> WeightsFile:
    """Any weights file, converted if this is the first time that it is seen."""
    check_size(path, path.stat().st_size)
    sha = digest(path)
    if weights_format(path) != "safetensors":
        path = _convert(path, cache_folder() / "converted" / f"{sha}.safetensors")
    return WeightsFile(path, sha, origin)


def add(name: str, file: WeightsFile) -> None:
    """Copy the file into the weights folder, and use it for this backbone from now on."""
    _convert(file.path, _stored(file.sha256))
    replaced = recall(name)
    _remember(name, file.sha256, file.origin)
    if replaced:
        _delete_if_unused(replaced)


def remove(key: str) -> bool:
    """Forget what a name or an address stands for, and delete it unless another needs it."""
    file = recall(key)
    if not file:
        return False
    _pointer(key).unlink()
    _delete_if_unused(file)
    return True


def recall(key: str) -> WeightsFile | None:
    """The stored file for a backbone's name or an address, if there is one."""
    try:
        sha, origin = json.loads(_pointer(key).read_bytes())
    except FileNotFoundError, NotADirectoryError:
        return None
    except ValueError, TypeError:
        raise EventrecError(f"{_pointer(key)} is damaged; delete it.") from None
    if not _stored(sha).exists():
        raise EventrecError(f"The weights for {key} are gone; delete {_pointer(key)} too.")
    return WeightsFile(_stored(sha), sha, origin)


def on_disk(record: Published) -> bool:
    """Whether `fetch` needs no download."""
    if _placed(record) or recall(_key(record)):
        return True
    repository = record.source.removeprefix(_HUB)
    return _from_hub(record) and is_on_disk(
        repository, record.hub_name, record.revision, record.sha256
    )


def fetch(name: str, record: Published, digest: Callable[[Path], str]) -> WeightsFile:
    """From the weights folder, else the mirror if one is set, else the published address."""
    if placed := _placed(record):
        sha = digest(placed)
        if not sha.startswith(record.sha256 or ""):
            raise EventrecError(
                f"{placed} is not the published file of {name}, by its SHA-256; "
                "remove it, or pass it with --weights."
            )
        return identify(placed, lambda _: sha, None if record.sha256 else str(placed))
    if known := recall(_key(record)):
        return known
    if _from_hub(record):
        path = hub_file(
            record.source.removeprefix(_HUB),
            record.hub_name,
            record.offline_remedy() if record.sha256 else None,
            revision=record.revision,
            sha256=record.sha256,
            digest=digest,
        )
        return identify(path, digest)
    return _download(name, record)


def forget_download(record: Published) -> bool:
    return remove(_key(record))


def _download(name: str, record: Published) -> WeightsFile:
    address, folder = _address(record), weights_folder()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        try:
            original = Path(scratch, record.file_name)
            sha = download(address, original, record.sha256)
            read_weights(original)
        except EventrecError as error:
            cause = error.cause if isinstance(error, DownloadError) else "it sent no weights"
            page = f" Its authors publish their networks at {record.page}." if record.page else ""
            raise WeightsUnavailable(
                f"The weights of {name} can't be downloaded from {address} ({cause}); get "
                f"{record.file_name} and pass it with --weights {name}=PATH, "
                f"or put it in {folder}.{page}",
                name,
                record.alternatives,
            ) from error
        _convert(original, _stored(sha))
    origin = None if _key(record) == record.source else address
    _remember(_key(record), sha, origin)
    return WeightsFile(_stored(sha), sha, origin)


def _mirror() -> str:
    return os.environ.get("EVENTREC_WEIGHTS_MIRROR", "").rstrip("/")


def _address(record: Published) -> str:
    return f"{_mirror()}/{record.file_name}" if "://" in _mirror() else record.source


def _key(record: Published) -> str:
    """The address that a download is stored under.

    Without a checksum a mirror's file can't be verified. It is then stored under the mirror's
    address, and so is used only while that mirror is set.
    """
    return record.source if record.sha256 else _address(record)


def _from_hub(record: Published) -> bool:
    """The hub's client has its own mirror setting, HF_ENDPOINT."""
    return record.source.startswith(_HUB)


def _placed(record: Published) -> Path | None:
    """The file under its published name, in the weights folder or a mirror that is a folder."""
    folders = [weights_folder()]
    if _mirror():
        folders.append(Path(_mirror()).expanduser())
    for folder in folders:
        path = folder / record.file_name
        if path.is_file():
            return path
    return None


def _convert(path: Path, converted: Path) -> Path:
    if converted.exists():
        return converted
    state = read_weights(path)
    if weights_format(path) == "safetensors":
        with atomic(converted) as partial:
            shutil.copyfile(path, partial)
    else:
        log.info("Converting %s to safetensors.", path.name)
        write_tensors(converted, state)
    return converted


def _delete_if_unused(file: WeightsFile) -> None:
    pointers = (weights_folder() / "sources").glob("*.json")
    if not any(file.sha256 in pointer.read_text() for pointer in pointers):
        file.path.unlink()


def _stored(sha: str) -> Path:
    return weights_folder() / "files" / f"{sha}.safetensors"


def _pointer(key: str) -> Path:
    return weights_folder() / "sources" / f"{hashlib.sha256(key.encode()).hexdigest()[:20]}.json"


def _remember(key: str, sha: str, origin: str | None) -> None:
    with atomic(_pointer(key)) as partial:
        partial.write_text(json.dumps([sha, origin]))
