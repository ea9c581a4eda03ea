"""A model's files: in a folder, or on the Hugging Face hub."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from eventrec.plugin import EventrecError, UsageError, hub_file, reason


@dataclass(frozen=True)
class Repository:
    name: str  # OWNER/NAME, or the absolute path that the core makes of a folder
    family: str

    def __post_init__(self) -> None:
        if not (self.folder or re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", self.name)):
            raise UsageError(
                f"'{self.name}' is neither a folder nor a name on the hub; "
                f"write {self.family}:OWNER/NAME or {self.family}:FOLDER."
            )

    @property
    def folder(self) -> Path | None:
        path = Path(self.name)
        return path if path.is_absolute() and path.is_dir() else None

    def file(self, *names: str) -> Path:
        """From the hub, the first of these; from a folder, the first that it has."""
        if not self.folder:
            remedy = f"check the name, or get that repository and use {self.family}:FOLDER"
            return hub_file(self.name, names[0], remedy)
        if found := next((p for name in names if (p := self.folder / name).is_file()), None):
            return found
        raise EventrecError(f"{self.folder} has no {names[0]}, which a {self.family} model needs.")

    def json(self, *names: str) -> dict[str, Any]:
        path = self.file(*names)
        try:
            return msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, Any])
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise EventrecError(f"{path} is damaged ({reason(error)}); get it again.") from None

    def tokenizer_folder(self) -> Path:
        """Where transformers finds the tokenizer without using the network."""
        first_siglip = (
            self.json("tokenizer_config.json").get("tokenizer_class") == "SiglipTokenizer"
        )
        return self.file("spiece.model" if first_siglip else "tokenizer.json").parent
