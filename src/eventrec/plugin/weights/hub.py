"""Weights from the Hugging Face hub."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from eventrec.errors import WeightsUnavailable, reason
from eventrec.terminal import log

FILE_NAME = "model.safetensors"
_telemetry_setting = threading.RLock()  # it is global, so threads change it in turn


def hub_file_on_disk(repository: str, name: str = FILE_NAME) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(repository, name)
    return Path(cached) if isinstance(cached, str) else None


def hub_file(repository: str, name: str = FILE_NAME, remedy: str | None = None) -> Path:
    """A file from the hub. Once it is on disk the network isn't used, and no telemetry is sent.

    `remedy` ends the message when the download fails.
    """
    from huggingface_hub import hf_hub_download

    if cached := hub_file_on_disk(repository, name):
        return cached
    log.info("Downloading %s from huggingface.co/%s.", name, repository)
    try:
        with without_telemetry():
            return Path(hf_hub_download(repository, name))
    except Exception as error:  # the client lets its HTTP library's own errors through
        cause = reason(error.__cause__ or error).split(". ")[0]
        address = f"https://huggingface.co/{repository}/resolve/main/{name}"
        raise WeightsUnavailable(
            f"{name if remedy else 'The weights'} of {repository} can't be downloaded ({cause}); "
            f"{remedy or f'fetch {address} and pass it with --weights'}."
        ) from error


@contextmanager
def without_telemetry() -> Iterator[None]:
    """For a library that uses the hub's client itself."""
    from huggingface_hub import constants

    with _telemetry_setting:
        users_choice = constants.HF_HUB_DISABLE_TELEMETRY
        constants.HF_HUB_DISABLE_TELEMETRY = True
        try:
            yield
        finally:
            constants.HF_HUB_DISABLE_TELEMETRY = users_choice
