"""Files from the Hugging Face hub, by way of its client's cache.

models--OWNER--NAME/refs/main                 the commit that was last fetched as "main"
models--OWNER--NAME/snapshots/COMMIT/FILE     a link to a blob, or without links the file
models--OWNER--NAME/blobs/HASH                for a large file, HASH is its SHA-256
"""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from eventrec import files
from eventrec.errors import EventrecError, WeightsUnavailable, reason
from eventrec.plugin.weights.folder import folder_for
from eventrec.terminal import log

FILE_NAME = "model.safetensors"
# In seconds. The client crashes on a timeout of over 24 days, which users set to mean "never".
LONGEST_TIMEOUT = 20 * 24 * 3600
_client_settings = threading.RLock()  # they are global, so threads change them in turn


def hub_file(
    repository: str,
    name: str = FILE_NAME,
    remedy: str | None = None,
    *,
    revision: str | None = None,
    sha256: str | None = None,
    digest: Callable[[Path], str] = files.sha256,
) -> Path:
    """A file from the hub. Once it is on disk the network isn't used, and no telemetry is sent.

    `remedy` ends the message when the download fails. `revision` is the commit to fetch. With
    `sha256`, or its first digits, the file is checked, and any commit's copy on disk will do,
    as will one that the user put in the weights folder.
    """
    path = _placed(repository, name, sha256) or _on_disk(repository, name, revision)
    if not sha256:
        return path or _download(repository, name, revision, remedy)
    candidates = [path] if path else _copies(repository, name)
    for copy in candidates:
        if digest(copy).startswith(sha256):
            return copy
    path = path or _download(repository, name, revision, remedy)
    if not digest(path).startswith(sha256):
        raise EventrecError(
            f"{name} of {repository} is not the published file, by its SHA-256; "
            f"delete {path.resolve()} to download it again."
        )
    return path


def is_on_disk(repository: str, name: str, revision: str | None, sha256: str | None) -> bool:
    """Whether `hub_file` needs no download. This looks at file names only, and reads no file."""
    if _placed(repository, name, sha256) or _on_disk(repository, name, revision):
        return True
    blobs = [copy.resolve().name for copy in _copies(repository, name)]
    return sha256 is not None and any(blob.startswith(sha256) for blob in blobs)


def earlier_download(sha256: str, digest: Callable[[Path], str]) -> Path | None:
    """The file with this SHA-256, which stays on disk after its repository has moved on."""
    if not re.fullmatch("[0-9a-f]{64}", sha256):  # it comes from a model file
        return None
    for blob in _cache().glob(f"models--*/blobs/{sha256}"):
        if blob.is_file() and digest(blob) == sha256:
            return blob
    return None


def _cache() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE)


def _folder(repository: str) -> Path:
    return _cache() / f"models--{repository.replace('/', '--')}"


def _placed(repository: str, name: str, sha256: str | None) -> Path | None:
    """The user's copy. Only a checksum can show that it is the published file."""
    path = folder_for(repository) / name
    return path if sha256 and path.is_file() else None


def _on_disk(repository: str, name: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(repository, name, revision=revision)
    return Path(cached) if isinstance(cached, str) else None


def _copies(repository: str, name: str) -> list[Path]:
    snapshots = sorted(_folder(repository).glob("snapshots/*"))
    return [snapshot / name for snapshot in snapshots if (snapshot / name).is_file()]


def _download(repository: str, name: str, revision: str | None, remedy: str | None) -> Path:
    log.info("Downloading %s from huggingface.co/%s.", name, repository)
    try:
        with without_telemetry(), _with_usable_timeouts():
            return _fetch(repository, name, revision)
    except Exception as error:  # the client lets its HTTP library's own errors through
        cause = reason(error.__cause__ or error).split(". ")[0]
        address = f"https://huggingface.co/{repository}/resolve/{revision or 'main'}/{name}"
        raise WeightsUnavailable(
            f"{name if remedy else 'The weights'} of {repository} can't be downloaded ({cause}); "
            f"{remedy or f'fetch {address} and pass it with --weights'}."
        ) from error


def _fetch(repository: str, name: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import HfHubHTTPError

    main = _folder(repository) / "refs" / "main"
    if revision is None and main.is_file():
        # Fetching "main" again would replace the files that saved models were fitted with.
        with suppress(HfHubHTTPError):  # that commit lacks the file, or is gone
            return Path(hf_hub_download(repository, name, revision=main.read_text()))
    return Path(hf_hub_download(repository, name, revision=revision))


def without_telemetry() -> AbstractContextManager[None]:
    """Turn the hub client's telemetry off, also for other libraries that call it."""
    return _with_settings(HF_HUB_DISABLE_TELEMETRY=True)


def _with_usable_timeouts() -> AbstractContextManager[None]:
    from huggingface_hub import constants

    return _with_settings(
        HF_HUB_ETAG_TIMEOUT=min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_TIMEOUT),
        HF_HUB_DOWNLOAD_TIMEOUT=min(constants.HF_HUB_DOWNLOAD_TIMEOUT, LONGEST_TIMEOUT),
    )


@contextmanager
def _with_settings(**settings: object) -> Iterator[None]:
    from huggingface_hub import constants

    with _client_settings:
        users_choices = {name: getattr(constants, name) for name in settings}
        vars(constants).update(settings)
        try:
            yield
        finally:
            vars(constants).update(users_choices)
