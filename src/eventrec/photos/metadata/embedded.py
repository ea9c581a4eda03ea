"""The blocks of metadata inside a photo's file: EXIF, XMP and IPTC."""

import mmap
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from PIL import ExifTags, Image, PngImagePlugin

from eventrec.files import open_regular
from eventrec.photos.decode import FORMATS
from eventrec.photos.find import is_raw
from eventrec.photos.metadata.exif import Exif
from eventrec.photos.metadata.iptc import KEYWORDS, PHOTOSHOP_RESOURCE, Iptc, parse_iptc
from eventrec.photos.metadata.raw_exif import raw_exif
from eventrec.photos.metadata.xmp import BadXmp, Packet

_XMP_START, _XMP_END = b"<x:xmpmeta", b"</x:xmpmeta>"
_PNG_METADATA = (b"eXIf", b"iTXt", b"tEXt", b"zTXt")


@dataclass
class Blocks:
    exif: Exif = field(default_factory=Exif)
    packets: list[Packet] = field(default_factory=list)
    iptc: Iptc = field(default_factory=dict)

    @property
    def iptc_keywords(self) -> list[str]:
        return self.iptc.get(KEYWORDS, [])

    @property
    def flat_keywords(self) -> list[str]:
        """Those outside the XMP."""
        return self.iptc_keywords + self.exif.keywords


def read_blocks(photo: Path) -> Blocks:
    """Decodes no pixels, and leaves out a block that is damaged."""
    blocks, xmp, iptc = Blocks(), None, None
    # Pillow opens few raw files, and on damaged metadata it raises errors of every type.
    with open_regular(photo) as file:
        with suppress(Exception), Image.open(file, formats=FORMATS) as image:
            if image.format == "PNG":
                image.info.update(_png_metadata(file))
            xmp = image.info.get("xmp")
            with suppress(Exception):
                blocks.exif = _exif(image)
            iptc = _iptc_block(image.info)
        if is_raw(photo.name) and not blocks.exif.tags:
            with suppress(Exception):
                blocks.exif = raw_exif(file)
        xmp = xmp or blocks.exif.tags.get(ExifTags.Base.XMLPacket)
        if not xmp and (is_raw(photo.name) or photo.suffix.lower() == ".gif"):
            xmp = _scan_for_xmp(file)
    if isinstance(iptc := iptc or blocks.exif.tags.get(ExifTags.Base.IPTCNAA), bytes):
        blocks.iptc = parse_iptc(iptc)
    if isinstance(xmp, str):  # from a TIFF file that declares it as text
        xmp = xmp.encode()
    if xmp and isinstance(xmp, bytes):
        with suppress(BadXmp):
            blocks.packets = [Packet.parse(xmp, recover=True)]
    return blocks


def _exif(image: Image.Image) -> Exif:
    exif = Exif.of(Image.Image.getexif(image))  # a PNG's own `getexif` decodes its pixels
    if turned := image.info.get("original_orientation"):  # the HEIF reader clears the tag
        exif.tags[ExifTags.Base.Orientation] = turned
    return exif


def _png_metadata(file: IO[bytes]) -> dict[Any, Any]:
    """It may follow the pixels, where Pillow finds it only by decoding them."""
    file.seek(8)
    chunks = PngImagePlugin.PngStream(file)
    with suppress(Exception):
        kind = b""
        while kind != b"IEND":
            kind, start, length = chunks.read()
            if kind in _PNG_METADATA:
                chunks.call(kind, start, length)
            file.seek(start + length + 4)  # past the checksum
    return chunks.im_info


def _scan_for_xmp(file: IO[bytes]) -> bytes:
    """XMP is designed to be found by scanning a file."""
    try:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
            start = whole.find(_XMP_START)
            return whole[start : whole.find(_XMP_END, start) + len(_XMP_END)] if start > 0 else b""
    except ValueError:  # an empty file
        return b""


def _iptc_block(info: dict[Any, Any]) -> bytes | None:
    """A PNG file has it as text: a name, a length, and then hexadecimal digits."""
    if text := info.get("Raw profile type iptc") or info.get("Raw profile type 8bim"):
        return bytes.fromhex(text.split(maxsplit=2)[2])
    block: bytes | None = info.get("photoshop", {}).get(PHOTOSHOP_RESOURCE)
    return block
