"""The image data of the formats that are read from front to back."""

import re
from collections.abc import Iterator

from eventrec.photos.identity.span import BLOCK, Span, Unparsable

# In a scan, FF 00 is a data byte, FF D0 to FF D7 are restart markers, and FF FF is padding.
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_START_OF_SCAN, _END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"
_JPEG_METADATA = (*range(0xE0, 0xF0), 0xFE)  # APP0 to APP15, and COM
_PNG_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"fcTL", b"fdAT")  # the last two are APNG's frames


def jpeg(file: Span) -> Iterator[bytes]:
    """The segments and scans of the first image."""
    file.skip(2)
    in_scan = has_scan = False
    while True:
        for data in _until_marker(file):
            if in_scan:  # elsewhere these are stray bytes, which decoders skip and editors drop
                yield data
        if not file or (marker := file.read(2)) == _END_OF_IMAGE:
            break
        segment = file.take(file.number(2) - 2)
        if marker[1] not in _JPEG_METADATA:
            yield from segment.labelled(marker)
        in_scan = marker == _START_OF_SCAN
        has_scan |= in_scan
    if not has_scan:
        raise Unparsable


def _until_marker(file: Span) -> Iterator[bytes]:
    size = 2  # it grows, so that little is read beyond a marker that is near
    while file:
        data = file.peek(size)
        if found := _MARKER.search(data):
            file.skip(found.start())
            yield data[: found.start()]
            return
        if data.endswith(b"\xff") and len(data) < len(file):  # perhaps half of a marker
            data = data[:-1]
        file.skip(len(data))
        yield data
        size = min(2 * size, BLOCK)


def png(file: Span) -> Iterator[bytes]:
    """The header, palette, transparency and frames, with the IDAT chunks joined."""
    file.skip(8)
    has_data = False
    while file:
        size, kind = file.number(4), file.read(4)
        if kind == b"IEND":
            break
        chunk = file.take(size)
        file.skip(4)  # the CRC
        if kind == b"IDAT":
            if not has_data:
                yield kind
            has_data = True
            yield from chunk.blocks()
        elif kind in _PNG_CHUNKS:
            yield from chunk.labelled(kind)
    if not has_data:
        raise Unparsable


def webp(file: Span) -> Iterator[bytes]:
    """The bitstream and its alpha, or an animation's canvas size and frames."""
    chunks = file.at(8, file.at(4).number(4, "little")).at(4)
    canvas = b""
    has_data = False
    while chunks:
        kind, size = chunks.read(4), chunks.number(4, "little")
        chunk = chunks.take(size)
        chunks.skip(min(size % 2, len(chunks)))
        if kind == b"VP8X":  # a still image gains this chunk with its first metadata
            canvas = chunk.at(4).read(6)
        elif kind == b"ANIM":
            yield kind + canvas
        elif kind == b"ALPH":
            yield from chunk.labelled(kind)
        elif kind in (b"VP8 ", b"VP8L", b"ANMF"):
            has_data = True
            yield from chunk.labelled(kind)
    if not has_data:
        raise Unparsable


def gif(file: Span) -> Iterator[bytes]:
    """The size, palettes and frames. Not the version, which rises when a comment is added."""
    file.skip(6)
    screen = file.read(7)
    yield screen[:4]
    yield from _gif_palette(file, flags=screen[4])
    has_data = False
    while file and (kind := file.read(1)) != b";":
        if kind == b",":
            has_data = True
            descriptor = file.read(9)
            yield kind + descriptor
            yield from _gif_palette(file, flags=descriptor[8])
            yield file.read(1)  # the LZW code size
            yield from _gif_blocks(file)
        elif kind == b"!":
            is_graphic_control = file.read(1) == b"\xf9"  # it names the transparent colour
            for data in _gif_blocks(file):
                if is_graphic_control:
                    yield kind + data
        else:
            raise Unparsable
    if not has_data:
        raise Unparsable


def _gif_palette(file: Span, flags: int) -> Iterator[bytes]:
    colours = 2 << (flags & 7) if flags & 0x80 else 0
    return file.take(3 * colours).labelled(b"palette")


def _gif_blocks(file: Span) -> Iterator[bytes]:
    size = file.number(1)
    while size:
        data = file.read(size + 1)  # with the size of the next block
        yield data[:-1]
        size = data[-1]


def raf(file: Span) -> Iterator[bytes]:
    """The sensor's data. A Fujifilm raw file keeps its metadata in its preview."""
    header = file.at(100)
    sensor = file.at(header.number(4), header.number(4))
    if not sensor:
        raise Unparsable
    return sensor.blocks()
