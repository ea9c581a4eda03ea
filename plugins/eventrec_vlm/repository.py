"""A model's files: in a folder, or on the Hugging Face hub."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import msgspec

from eventrec.plugin import EventrecError, Published, UsageError, hub_file, reason
from eventrec_vlm.published import HUB


@dataclass(frozen=True)
class Repository:
    name: str  # OWNER/NAME, or the absolute path that the core makes of a folder
    family: str
    revision: str | None = None  # the commit on the hub
    checksums: Mapping[str, str | None] = field(default_factory=dict)  # SHA-256, by file name
    remedy: str | None = None  # for when a file can't be downloaded

    @classmethod
    def pinned(cls, record: Published, family: str, other_files: Mapping[str, str]) -> Self:
        """A record's repository. `other_files` has the checksums of all but the weights."""
        checksums = {record.hub_name: record.sha256, **other_files}
        remedy = record.offline_remedy(weights=False) if other_files else record.offline_remedy()
        return cls(record.source.removeprefix(HUB), family, record.revision, checksums, remedy)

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
            usual = f"check the name, or get that repository and use {self.family}:FOLDER"
            remedy, sha256 = self.remedy or usual, self.checksums.get(names[0])
            return hub_file(self.name, names[0], remedy, revision=self.revision, sha256=sha256)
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
        config = "tokenizer_config.json"
        first_siglip = self.json(config).get("tokenizer_class") == "SiglipTokenizer"
        vocabulary = "spiece.model" if first_siglip else "tokenizer.json"
        if self.file(vocabulary).parent == self.file(config).parent:
            return self.file(vocabulary).parent
        # They are copies from two places. With no checksum, only our own commit's will do.
        own_commit = replace(self, checksums={})
        own_commit.file(config)
        return own_commit.file(vocabulary).parent
