"""Finds the EXIF in a camera raw file, few of which Pillow opens."""

import io
from typing import IO

from PIL import Image

from eventrec.photos.metadata.exif import Exif

_HEAD = 2**20  # the formats that aren't plain TIFF have their EXIF within this many bytes
_TIFF_MAGIC = {b"II": b"II*\0", b"MM": b"MM\0*"}
# What precedes the EXIF in Fujifilm's RAF (its JPEG's marker), and in Minolta's MRW.
_MARKERS = ((b"Exif\0\0", 6), (b"\0TTW", 8))


def raw_exif(file: IO[bytes]) -> Exif:
    """On a damaged file it raises errors of every type."""
    file.seek(0)
    head = file.read(_HEAD)
    if magic := _TIFF_MAGIC.get(head[:2]):
        file.seek(0)
        # Olympus and Panasonic alter TIFF's magic number.
        return Exif.of(_tiff(file if head.startswith(magic) else io.BytesIO(magic + head[4:])))
    if head[4:12] == b"ftypcrx ":  # Canon's CR3
        return Exif(_box(head, b"CMT2") | _box(head, b"CMT1"), _box(head, b"CMT4"))
    for marker, length in _MARKERS:
        if marker in head:
            return Exif.of(_tiff(io.BytesIO(head[head.index(marker) + length :])))
    return Exif()


def _box(head: bytes, name: bytes) -> dict[int, object]:
    """A CR3 file has each directory of tags in a box, as a TIFF file of its own."""
    _, found, rest = head.partition(name)
    return dict(_tiff(io.BytesIO(rest))) if found else {}


def _tiff(file: IO[bytes]) -> Image.Exif:
    exif = Image.Exif()
    exif.load_from_fp(file)
    return exif
