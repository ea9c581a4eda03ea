"""The keywords inside a photo's file."""

import mmap
import re
from contextlib import suppress
from pathlib import Path

from PIL import Image, IptcImagePlugin

from eventrec.files import open_regular
from eventrec.photos.decode import FORMATS
from eventrec.photos.find import is_raw
from eventrec.photos.metadata.xmp import BadXmp, Packet

_IPTC_KEYWORDS = (2, 25)
_XMP_START, _XMP_END = b"<x:xmpmeta", b"</x:xmpmeta>"


def embedded(photo: Path) -> tuple[list[Packet], list[str]]:
    """The photo's XMP packets, and its IPTC keywords."""
    packets, names = [], []
    # Pillow opens few raw files, and on damaged metadata it raises errors of every type.
    with open_regular(photo) as file:
        data = None
        with suppress(Exception), Image.open(file, formats=FORMATS) as image:
            if image.format == "PNG":  # whose XMP may follow its pixels
                image.load()
            data = image.info.get("xmp")
            found = (IptcImagePlugin.getiptcinfo(image) or {}).get(_IPTC_KEYWORDS, [])
            if not isinstance(found, list):  # a single keyword
                found = [found]
            names = [_decoded(name) for name in found]
        if not data and (is_raw(photo.name) or photo.suffix.lower() == ".gif"):
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
                start = whole.find(_XMP_START)  # XMP is designed to be found by scanning a file
                if start > 0:
                    end = whole.find(_XMP_END, start) + len(_XMP_END)
                    data = whole[start:end]
    with suppress(BadXmp):
        packets = [Packet.parse(bytes(data), recover=True)] if data else []
    return packets, [name for name in names if name]


def _decoded(name: bytes) -> str:
    """Programs write UTF-8 or Windows-1252 here, and most don't say which."""
    text = name.decode(errors="replace")
    if "\ufffd" in text:
        text = name.decode("cp1252", "replace")
    return re.sub(r"[\x00-\x1f]", "", text).strip()
