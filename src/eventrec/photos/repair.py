"""Mending, in memory, JPEG and PNG files whose pixels are all there but which Pillow refuses."""

import hashlib
import io
import random
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from PIL import Image, PngImagePlugin

MAX_BYTES = 500_000_000  # a larger file isn't read into memory
_PNG = b"\x89PNG\r\n\x1a\n"
# A few stray bytes may come first, but not another format's header: that JPEG is a thumbnail.
_JPEG = re.compile(rb"(?!II|MM|RIFF|BM|GIF|....ftyp).{0,128}?\xff\xd8", re.DOTALL)
_START_OF_IMAGE, _END_OF_IMAGE, _START_OF_SCAN = b"\xff\xd8", b"\xff\xd9", 0xDA
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")  # a segment's or the end's; not a restart
_FRAMES, _PROGRESSIVE = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA), (0xC2, 0xCA)
# The metadata that affects colour or orientation, if it is long enough to be what it says.
_NEEDED = re.compile(
    rb"\xff[\xe0-\xef]..(JFIF\0.{9}|Exif\0\0|http://ns.adobe.com/xap|ICC_PROFILE\0..|Adobe.{7})",
    re.DOTALL,
)


def repaired(file: BinaryIO) -> bytes | None:
    """The file without its faults; None if it is of another format or has lost pixels."""
    if file.seek(0, io.SEEK_END) > MAX_BYTES:
        return None
    file.seek(0)
    start = file.read(256)
    if start.startswith(_PNG):
        file.seek(len(_PNG))
        return _PNG + b"".join(_sound_chunks(file))
    if found := _JPEG.match(start):
        file.seek(found.end())
        return _jpeg(file.read())
    return None


def _sound_chunks(file: BinaryIO) -> Iterator[bytes]:
    """All but the optional chunks that are damaged or over Pillow's limits."""
    stream = PngImagePlugin.PngStream(file)
    refused = set()
    while len(header := file.read(8)) == 8 and (kind := header[4:]) != b"IEND":
        start, length = file.tell(), int.from_bytes(header[:4])
        if length > MAX_BYTES:
            return
        rest = file.read(length + 4)  # with the checksum
        if kind[:1].isupper():
            yield header + rest
        elif kind.isalpha() and kind not in refused:
            file.seek(start)
            try:
                with suppress(AttributeError):  # Pillow doesn't know the chunk, nor need it
                    stream.crc(kind, stream.call(kind, start, length))
                    yield header + rest
            except ValueError:  # over the limit; unpacking more of its kind could take very long
                refused.add(kind)
            except SyntaxError, OSError, EOFError:
                pass
            file.seek(start + len(rest))


def _jpeg(data: bytes) -> bytes | None:
    """Without stray bytes and needless metadata, and with an end marker. `data` follows SOI."""
    segments, position, has_end = [], 0, False
    while found := _MARKER.search(data, position):
        if has_end := found[0] == _END_OF_IMAGE:
            break
        position = found.end() + int.from_bytes(data[found.end() : found.end() + 2])
        marker = found[0][1]
        if marker == _START_OF_SCAN:  # its coded data runs up to the next marker
            following = _MARKER.search(data, position)
            position = following.start() if following else len(data)
        segment = data[found.start() : position]
        if marker < 0xE0 or (_NEEDED.match(segment) and position <= len(data)):
            segments.append(segment)
    body = _START_OF_IMAGE + b"".join(segments)
    if not has_end:
        body = body.rstrip(b"\xff")  # half of the end marker
    if _has_every_scan(segments) and _last_scan_is_whole(body):
        return body + _END_OF_IMAGE
    return None


def _has_every_scan(segments: list[bytes]) -> bool:
    """Whether the scans hold every coefficient of every component, down to its last bit."""
    frame = next((segment for segment in segments if segment[1] in _FRAMES), None)
    if frame is None:
        return False
    lacking = {(component, number) for component in frame[10::3] for number in range(64)}
    for scan in (segment for segment in segments if segment[1] == _START_OF_SCAN):
        end = 5 + 2 * scan[4]
        first, last, bits = scan[end : end + 3] if frame[1] in _PROGRESSIVE else (0, 63, 0)
        if bits & 15 == 0:
            lacking -= {(c, number) for c in scan[5:end:2] for number in range(first, last + 1)}
    return not lacking


def _last_scan_is_whole(body: bytes) -> bool:
    """libjpeg silently makes up what is missing, so see whether it reads past the end.

    If it doesn't, the pixels are the same whatever follows. The restart markers bring it back
    to the filler when the file was cut just before one.
    """
    pixels = set()
    for filler in (bytes(256), random.Random(0).randbytes(256).replace(b"\xff", b"\x7f")):
        ending = filler + b"".join(bytes([0xFF, 0xD0 + n]) + filler for n in range(8))
        with Image.open(io.BytesIO(body + ending + _END_OF_IMAGE), formats=["JPEG"]) as image:
            pixels.add(hashlib.sha256(image.tobytes()).digest())
    return len(pixels) == 1
