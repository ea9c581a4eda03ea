"""Where weights are kept."""

import os
from pathlib import Path

import platformdirs


def weights_folder() -> Path:
    chosen = os.environ.get("EVENTREC_WEIGHTS_DIR")
    default = platformdirs.user_data_path("eventrec") / "weights"
    return Path(chosen).expanduser() if chosen else default


def folder_for(repository: str) -> Path:
    """Where a user without a network puts the files of a repository on Hugging Face."""
    return weights_folder() / repository.replace("/", "--")
