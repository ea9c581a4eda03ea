"""A photo's metadata, from its own file and from its companions: sidecars and Takeout's JSON."""

import os
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from eventrec.files import StrPath, open_regular
from eventrec.photos.find import is_photo
from eventrec.photos.metadata.capture import Capture
from eventrec.photos.metadata.copies import drop_untouched_copies
from eventrec.photos.metadata.embedded import Blocks, read_blocks
from eventrec.photos.metadata.fields import Keyword, keywords_in, merged
from eventrec.photos.metadata.takeout import takeout_name, with_takeout
from eventrec.photos.metadata.times import time_in_name
from eventrec.photos.metadata.xmp import BadXmp, Packet
from eventrec.photos.metadata.xmp_capture import corrected

MAX_COMPANION_BYTES = 20_000_000  # a sidecar with a long history of edits has a few megabytes
_SMALL = 10_000  # bytes


class Metadata(msgspec.Struct, frozen=True):
    capture: Capture
    keywords: list[Keyword]
    orientation: int  # as in EXIF, from 1 to 8


def read_inside(photo: Path) -> Metadata:
    """What the file's own bytes say. Damaged metadata is left out; only OSError is raised."""
    return metadata_in(read_blocks(photo))


def metadata_in(blocks: Blocks) -> Metadata:
    capture = blocks.exif.capture
    for packet in blocks.packets:
        # A tool that shifts EXIF's time often leaves a stale copy in the XMP, so EXIF wins.
        from_xmp = corrected(capture, packet)
        capture = from_xmp.with_time_of(capture) if capture.has_time else from_xmp
    keywords = keywords_in(blocks.packets, blocks.flat_keywords)
    return Metadata(capture, keywords, blocks.exif.orientation)


def companions(name: str, names: Container[str]) -> list[str]:
    """Those of a folder's `names` that describe this photo. A later one overrules an earlier."""
    stem, dot, extension = name.rpartition(".")
    if not stem:
        stem, dot, extension = name, "", ""
    takeout = takeout_name(stem, dot + extension, names)
    found = [takeout] if takeout else []
    # x.jpg.xmp belongs to x.jpg, if there is one, and not to x.jpg.jpg.
    for start in (name,) if stem in names and is_photo(stem) else (stem, name):
        for sidecar in (start + ".XMP", start + ".xmp"):
            if sidecar in names and sidecar not in found:
                found.append(sidecar)
    return found


class Companions(NamedTuple):
    takeout: bytes = b""
    sidecars: Sequence[Packet] = ()


def read_companions(photo: Path, names: Iterable[str]) -> Companions:
    """One that is damaged or can't be read is passed over."""
    takeout, sidecars = b"", []
    for name in names:
        data = _contents(os.path.join(os.path.dirname(photo), name))
        if name.endswith(".json"):
            takeout = data
        elif data and (packet := (_common_sidecar if len(data) < _SMALL else _sidecar)(data)):
            has_whole_name = name[:-4] == photo.name
            if has_whole_name or stated_suffix(packet) in (None, photo.suffix.lower()):
                sidecars.append(packet)
    return Companions(takeout, sidecars)


def with_companions(inside: Metadata, photo: Path, beside: Companions) -> Metadata:
    """Add what the companions and the photo's name say, including eventrec's own keywords."""
    capture, packets = inside.capture, beside.sidecars
    if not capture.has_time:
        capture = capture.with_time_of(time_in_name(photo.name))
    if beside.takeout:
        capture = with_takeout(capture, beside.takeout)
    for packet in packets:
        capture = corrected(capture, packet)
    keywords = merged(keywords_in(packets, ()) + inside.keywords) if packets else inside.keywords
    return Metadata(capture, keywords, inside.orientation)


def read_captures(photos: Iterable[Path]) -> list[Capture]:
    """Each photo's capture from all sources. That of a file that can't be read is empty."""

    listing = cache(names_in)

    def read(photo: Path) -> Capture:
        try:
            inside = read_inside(photo)
        except OSError:
            return Capture()
        beside = read_companions(photo, companions(photo.name, listing(photo.parent)))
        return with_companions(inside, photo, beside).capture

    return [read(photo) for photo in photos]


def names_in(folder: StrPath) -> frozenset[str]:
    """None, if the folder can't be read."""
    try:
        return frozenset(os.listdir(folder or "."))
    except OSError:
        return frozenset()


def _contents(companion: str) -> bytes:
    try:
        with open_regular(companion) as file:
            too_large = os.fstat(file.fileno()).st_size > MAX_COMPANION_BYTES
            return b"" if too_large else file.read()
    except OSError:
        return b""


def _sidecar(data: bytes) -> Packet | None:
    try:
        packet = Packet.parse(data, recover=True)
    except BadXmp:
        return None
    with suppress(BadXmp):  # `tag` reports it
        drop_untouched_copies(packet)
    return packet


# Many photos of an event have the very same sidecar. Callers only read the packet.
_common_sidecar = lru_cache(maxsize=256)(_sidecar)


def stated_suffix(packet: Packet) -> str | None:
    """That of the file which a sidecar named photo.xmp says it belongs to."""
    stated = (owner for owner in packet.values("photoshop:SidecarForExtension") if owner)
    return next((f".{owner.lstrip('.').lower()}" for owner in stated), None)
