"""Protects the parts of a JPEG file that ExifTool doesn't keep when it replaces the XMP."""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

_APP1, _APP2, _START_OF_SCAN = 0xE1, 0xE2, 0xDA
# Extended XMP holds what doesn't fit in one segment, such as depth maps and editing histories.
_EXTENDED = b"http://ns.adobe.com/xmp/extension/\0"
_HIDDEN = b"eventrec: hidden".ljust(len(_EXTENDED), b"\0")
_EXTENDED_HEADER = len(_EXTENDED) + 32  # with the ID; the total size and an offset follow
# The multi-picture index says where the previews and gain maps after the main image are.
_INDEX, _INDEX_ENTRIES = b"MPF\0", 0xB002


def hide_extended_xmp(photo: Path) -> bytes:
    """Rename those segments in place, so that ExifTool copies them unread. Returns their text."""
    parts = sorted(_rename(photo, _EXTENDED, _HIDDEN))  # by ID and then by offset
    return b"".join(part[_EXTENDED_HEADER + 8 :] for part in parts)


def show_extended_xmp(photo: Path) -> None:
    _rename(photo, _HIDDEN, _EXTENDED)


def _rename(photo: Path, old: bytes, new: bytes) -> list[bytes]:
    with photo.open("rb+") as file:
        found = _segments(file, _APP1, old)
        for start in found:
            file.seek(start)
            file.write(new)
    return list(found.values())


def repoint_pictures(original: Path, copy: Path) -> None:
    """Make the copy's index point at the same pictures, which keep their distance from the end."""
    with original.open("rb") as source, copy.open("rb+") as file:
        before, after = _segments(source, _APP2, _INDEX), _segments(file, _APP2, _INDEX)
        growth = file.seek(0, os.SEEK_END) - source.seek(0, os.SEEK_END)
        for (old_start, index), start in zip(before.items(), after, strict=True):
            table = index[len(_INDEX) :]  # laid out as a TIFF file; offsets count from its start
            order = "<" if table.startswith(b"II") else ">"
            with suppress(struct.error):  # a damaged index stays as it is
                for place in _offset_places(table, order):
                    (offset,) = struct.unpack_from(f"{order}I", table, place)
                    if offset:  # the main image has none
                        file.seek(start + len(_INDEX) + place)
                        file.write(struct.pack(f"{order}I", offset + growth - (start - old_start)))


def _offset_places(table: bytes, order: str) -> Iterator[int]:
    (directory,) = struct.unpack_from(f"{order}I", table, 4)
    (count,) = struct.unpack_from(f"{order}H", table, directory)
    for number in range(count):
        tag, _, size, first = struct.unpack_from(f"{order}HHII", table, directory + 2 + 12 * number)
        if tag == _INDEX_ENTRIES:
            yield from range(first + 8, first + size, 16)


def _segments(file: IO[bytes], marker: int, signature: bytes) -> dict[int, bytes]:
    """The contents of these segments, by where they start. A file of another format has none."""
    found: dict[int, bytes] = {}
    if file.read(2) != b"\xff\xd8":
        return found
    previous = 0
    while byte := file.read(1):  # stray bytes and padding may come between segments
        if previous == 0xFF and byte[0] == _START_OF_SCAN:
            break
        if previous == 0xFF and byte[0] not in (0, 0xFF):
            size = max(int.from_bytes(file.read(2)) - 2, 0)
            start, contents = file.tell(), file.read(size)
            if byte[0] == marker and contents.startswith(signature):
                found[start] = contents
        previous = byte[0]
    return found
