"""Weights from the Hugging Face hub."""

from pathlib import Path

from eventrec.errors import WeightsUnavailable, reason
from eventrec.terminal import log

FILE_NAME = "model.safetensors"


def hub_file_on_disk(repository: str, name: str = FILE_NAME) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(repository, name)
    return Path(cached) if isinstance(cached, str) else None


def hub_file(repository: str, name: str = FILE_NAME) -> Path:
    """A file from the hub. Once it is on disk the network isn't used, and no telemetry is sent."""
    from huggingface_hub import constants, hf_hub_download

    if cached := hub_file_on_disk(repository, name):
        return cached
    log.info("Downloading %s from huggingface.co/%s.", name, repository)
    users_choice, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        return Path(hf_hub_download(repository, name))
    except Exception as error:  # the client lets its HTTP library's own errors through
        cause = reason(error.__cause__ or error).split(". ")[0]
        raise WeightsUnavailable(
            f"The weights of {repository} can't be downloaded ({cause}); fetch "
            f"https://huggingface.co/{repository}/resolve/main/{name} and pass it with --weights."
        ) from error
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = users_choice
