"""What a job left out, and why."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from eventrec.errors import listed
from eventrec.terminal import counted, log


@dataclass
class LeftOut:
    """What a job didn't use, for its summary."""

    skipped: dict[Path, str] = field(default_factory=dict)  # with the reason
    protected: int = 0  # of those, the files that may not be written
    unsupported: Counter[str] = field(default_factory=Counter)  # files of each suffix
    unlabelled: int = 0
    unchecked: int = 0  # rows of label files that hold a model's guess
    read: set[Path] = field(default_factory=set, repr=False)  # known to decode without error
    foreign: set[Path] = field(default_factory=set)  # bins, snapshots and other programs' folders
    repeated: set[Path] = field(default_factory=set)  # links to folders that are read anyway
    disputed: set[Path] = field(default_factory=set)  # files of photos that have two labels

    def skip(self, path: Path, why: str) -> None:
        if path not in self.skipped:
            log.warning("Skipped %s: %s.", path, why)
            self.skipped[path] = why

    def summary(self) -> str:
        kinds = listed(f"{count:,} {suffix}" for suffix, count in self.unsupported.most_common())
        foreign = listed(sorted({folder.name for folder in self.foreign}))
        parts = (
            (len(self.skipped) - self.protected, "unreadable file", ""),
            (self.protected, "read-only file", ""),
            (self.unsupported.total(), "file", f" of unsupported kinds ({kinds})"),
            (self.unlabelled, "photo", " with no label"),
            (self.unchecked, "row", " marked checked=no"),
            (len(self.disputed), "file", " of photos with two labels"),
            (len(self.foreign), "folder", f" of bins, snapshots or other programs ({foreign})"),
            (len(self.repeated), "link", " to a folder that is read under another name"),
        )
        return ", ".join(counted(count, noun) + rest for count, noun, rest in parts if count)
