"""Changes the keywords in an IPTC block, and leaves its other bytes as they are."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec

from eventrec.photos.metadata.iptc import Dataset, datasets
from eventrec.photos.metadata.xmp import BadXmp, Packet

RECORD = "eventrec:Iptc"
# A dataset's number in its record, after the number of that record.
_CHARACTER_SET, _VERSION, _KEYWORD = (1, 90), (2, 0), (2, 25)
_UTF8 = b"\x1b%G"
_MAX_KEYWORD_BYTES = 64


class Changes(msgspec.Struct, omit_defaults=True):
    """What eventrec did to the block. It is kept in the XMP packet, so that it can be undone."""

    added: list[str] = []
    copies: list[str] = []  # the user's XMP keywords, which ours would otherwise hide
    created: bool = False  # the block
    declared: bool = False  # its character set, as UTF-8
    padding: int = 0  # the zero bytes that ended it

    @classmethod
    def read(cls, packet: Packet) -> Changes:
        try:
            return msgspec.json.decode(next(iter(packet.values(RECORD)), "{}"), type=cls)
        except msgspec.DecodeError:
            raise BadXmp("its record of eventrec's keywords is damaged") from None

    def write(self, packet: Packet) -> None:
        packet.drop(RECORD)
        if self.added:
            packet.add(RECORD, msgspec.json.encode(self).decode())


class Iptc:
    """Raises ValueError for a block that is damaged. An empty one stands for none."""

    def __init__(self, block: bytes):
        self._datasets = list(datasets(block))
        self._padding = len(block) - sum(len(bytes(dataset)) for dataset in self._datasets)

    def __bytes__(self) -> bytes:
        return b"".join(map(bytes, self._datasets)) + bytes(self._padding)

    def keywords(self) -> list[str]:
        return [self._decode(value) for value in self._values(_KEYWORD)]

    def undo(self, changes: Changes) -> None:
        if not changes.added:
            return
        self._remove(changes.added)
        # If the user has put keywords here since, the copies belong with those.
        if set(self.keywords()) <= set(changes.copies):
            self._remove(changes.copies)
        if changes.declared and self._text().isascii():
            self._datasets = [d for d in self._datasets if d.tag != _CHARACTER_SET]
        if changes.created and all(d.tag in (_CHARACTER_SET, _VERSION) for d in self._datasets):
            self._datasets = []
        self._padding = min(changes.padding, 2**16)

    def add(self, names: Sequence[str], in_xmp: Sequence[str]) -> Changes:
        """Add those of the names that the block can hold. `in_xmp` are all the XMP keywords."""
        present = {name.casefold() for name in self.keywords()}
        added = [name for name in names if name.casefold() not in present]
        # Some programs read XMP's keywords only if IPTC has none, so it gets all of them or none.
        copies = [] if present else [name for name in in_xmp if name not in added]
        can_declare = not self._values(_CHARACTER_SET) and self._text().isascii()
        encoding = "utf-8" if can_declare else self._encoding()
        values = {name: value for name in copies + added if (value := _encode(name, encoding))}
        if not present and len(values) < len({*copies, *added}):
            return Changes()
        added = [name for name in added if name in values]
        if not added:
            return Changes()
        created = not self._datasets
        declared = can_declare and (created or not "".join(values).isascii())
        if created:
            self._insert(_VERSION, b"\0\4")
        if declared:
            self._insert(_CHARACTER_SET, _UTF8)
        for value in values.values():
            self._insert(_KEYWORD, value)
        return Changes(added, copies, created, declared, self._padding)

    def _values(self, tag: tuple[int, int]) -> list[bytes]:
        return [dataset.value for dataset in self._datasets if dataset.tag == tag]

    def _insert(self, tag: tuple[int, int], value: bytes) -> None:
        """After the last of its kind, or else in the order of the tags."""
        tags = list(enumerate((dataset.tag for dataset in self._datasets), 1))
        places = [n for n, other in tags if other == tag] or [n for n, other in tags if other < tag]
        self._datasets.insert(max(places, default=0), Dataset(tag, len(value).to_bytes(2), value))

    def _remove(self, names: Sequence[str]) -> None:
        unwanted = {value for value in self._values(_KEYWORD) if self._decode(value) in names}
        self._datasets = [d for d in self._datasets if d.tag != _KEYWORD or d.value not in unwanted]

    def _text(self) -> bytes:
        """The datasets of record 2 from number 200 on are a preview, and not text."""
        return b"\n".join(d.value for d in self._datasets if _VERSION < d.tag < (2, 200))

    def _encoding(self) -> str:
        if declared := self._values(_CHARACTER_SET):
            return "utf-8" if declared == [_UTF8] else "ascii"
        with suppress(UnicodeError):  # programs write one of these two without saying which
            self._text().decode()
            return "utf-8"
        return "cp1252"

    def _decode(self, value: bytes) -> str:
        return value.decode(self._encoding(), "replace").strip("\0 ")


def _encode(name: str, encoding: str) -> bytes | None:
    """None if it doesn't fit: a shortened or misspelt keyword would be a different one."""
    try:
        value = name.encode(encoding)
    except UnicodeError:
        return None
    return value if len(value) <= _MAX_KEYWORD_BYTES else None
