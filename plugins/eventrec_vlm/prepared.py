"""The files that `scripts/prepare.py` made for the networks that have a short name."""

from pathlib import Path

FOLDER = Path(__file__).with_name("data")


class Prepared:
    def prepared_file(self, sha256: str) -> Path:
        return FOLDER / f"{sha256[:16]}.safetensors"
