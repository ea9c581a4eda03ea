"""IPTC's older format, IIM: a run of numbered texts, which photo desks still rely on."""

import re
from collections import defaultdict

KEYWORDS = 25
PHOTOSHOP_RESOURCE = 0x0404  # where a JPEG file has the block
_APPLICATION_RECORD = 2
_RESOURCE = re.compile(rb"8BIM\x04\x04\0\0....", re.DOTALL)  # with no name, and its length

Iptc = dict[int, list[str]]  # the application record's texts, by their numbers


def parse_iptc(block: bytes) -> Iptc:
    """Reads up to the first damage. The block may be inside Photoshop's resources."""
    resource = _RESOURCE.search(block) if not block.startswith(b"\x1c") else None
    start, found = resource.end() if resource else 0, defaultdict(list)
    while block[start : start + 1] == b"\x1c" and start + 5 <= len(block):
        record, number = block[start + 1], block[start + 2]
        length, start = int.from_bytes(block[start + 3 : start + 5]), start + 5
        if length & 0x8000:  # then the rest is the size of a longer length
            size = length & 0x7FFF
            length, start = int.from_bytes(block[start : start + size]), start + size
        if record == _APPLICATION_RECORD and (text := decoded(block[start : start + length])):
            found[number].append(text)
        start += length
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
