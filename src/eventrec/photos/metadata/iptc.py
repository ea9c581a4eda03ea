"""IPTC's older format, IIM: a run of numbered texts, which photo desks still rely on."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

KEYWORDS = 25
PHOTOSHOP_RESOURCE = 0x0404  # where a JPEG file has the block
_MARKER, _APPLICATION_RECORD = 0x1C, 2
_RESOURCE = re.compile(rb"8BIM\x04\x04\0\0....", re.DOTALL)  # with no name, and its length

Iptc = dict[int, list[str]]  # the application record's texts, by their numbers


class Dataset(NamedTuple):
    tag: tuple[int, int]  # the number of its record, and its own
    length: bytes  # as it is written
    value: bytes

    def __bytes__(self) -> bytes:
        return bytes((_MARKER, *self.tag)) + self.length + self.value


def datasets(block: bytes) -> Iterator[Dataset]:
    """Raises ValueError when it comes to damage. Zeros at the end are padding."""
    at, end = 0, len(block.rstrip(b"\0"))
    while at < end:
        start, size = at + 5, int.from_bytes(block[at + 3 : at + 5])
        if size & 0x8000:  # the rest of it is the number of bytes in the real size
            start += size & 0x7FFF
            size = int.from_bytes(block[at + 5 : start])
        if block[at] != _MARKER or start + size > len(block):
            raise ValueError("its IPTC block is damaged")
        tag = (block[at + 1], block[at + 2])
        yield Dataset(tag, block[at + 3 : start], block[start : start + size])
        at = start + size


def parse_iptc(block: bytes) -> Iptc:
    """Reads up to the first damage. The block may be inside Photoshop's resources."""
    resource = _RESOURCE.search(block) if not block.startswith(bytes([_MARKER])) else None
    found = defaultdict(list)
    with suppress(ValueError):
        for (record, number), _, value in datasets(block[resource.end() :] if resource else block):
            if record == _APPLICATION_RECORD and (text := decoded(value)):
                found[number].append(text)
    return dict(found)


def decoded(raw: bytes) -> str:
    """Programs write UTF-8 or Windows-1252 in IPTC and EXIF, and most don't say which."""
    text = raw.decode(errors="replace")
    if "\ufffd" in text:
        text = raw.decode("cp1252", "replace")
    return without_controls(text)


def without_controls(text: str) -> str:
    """Without the characters that XML can't hold."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "", text).strip()
