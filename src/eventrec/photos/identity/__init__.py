"""A photo's identity: a digest of its coded image data, which no edit of its metadata changes.

Libraries store these digests, so what a file hashes to must never change. That is why the
containers are parsed here: what a library's parser accepts changes from release to release.
"""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from eventrec.files import open_regular
from eventrec.photos.identity.boxes import cr3, heif
from eventrec.photos.identity.jxl import jxl
from eventrec.photos.identity.span import Span, Unparsable
from eventrec.photos.identity.streams import gif, jpeg, png, raf, webp
from eventrec.photos.identity.tiff import tiff

# The name is hashed first, then what the parser yields. The first signature that matches decides.
_FORMATS = (
    (b"JPEG", rb"\xff\xd8\xff", jpeg),
    (b"PNG", rb"\x89PNG\r\n\x1a\n", png),
    (b"WebP", rb"RIFF....WEBP", webp),
    (b"GIF", rb"GIF8[79]a", gif),
    (b"TIFF", rb"II[*+U]\x00|MM\x00[*+]|IIR[OS]|MMOR", tiff),
    (b"RAF", rb"FUJIFILMCCD-RAW ", raf),
    (b"JXL", rb"\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n", jxl),
    (b"CR3", rb"....ftypcrx ", cr3),
    (b"HEIF", rb"....ftyp", heif),
)
_OPENING = 4096  # bytes; more than the tables that all of a camera's JPEGs start with


def image_digest(path: Path) -> str:
    """The SHA-256 of the image data, or of the whole file if it is damaged or of another format."""
    with open_regular(path) as file:
        start = file.read(16)
        for name, signature, parser in _FORMATS:
            if re.match(signature, start, re.DOTALL):
                digest = hashlib.sha256(name + b"\0")
                with suppress(Unparsable):
                    for data in parser(Span.whole(file)):
                        digest.update(data)
                    return digest.hexdigest()
                break
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()


def opening_digest(path: Path) -> str:
    """The SHA-256 of the first few kilobytes of image data: quick, and equal for copies."""
    with open_regular(path) as file:
        start, data = file.read(16), bytearray()
        for _, signature, parser in _FORMATS:
            if re.match(signature, start, re.DOTALL):
                with suppress(Unparsable):
                    for block in parser(Span.whole(file)):
                        data += block
                        if len(data) >= _OPENING:
                            break
                break
        else:
            data += file.read(_OPENING)
        return hashlib.sha256(data[:_OPENING]).hexdigest()
