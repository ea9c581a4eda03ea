"""JPEG XL for Pillow, with the header and metadata read apart from the pixels.

The plugin's image class decodes the whole photo on opening it, before its size can be checked,
gives no XMP, and can't load under Pillow 13. So only its decoder is used, on the bare codestream,
whose pixels no edit of the metadata can change.
"""

from contextlib import suppress
from typing import Any, BinaryIO, cast

import brotli
import numpy as np
from PIL import ExifTags, Image, ImageFile

from eventrec.photos.identity.boxes import boxes
from eventrec.photos.identity.jxl import BARE, CONTAINER, codestream
from eventrec.photos.identity.span import Span, Unparsable
from eventrec.photos.samples import to_eight_bit

FORMAT = "JPEG XL"  # the plugin's own name is JXL
MAX_METADATA = 32 * 2**20  # bytes in one box
_RATIOS = {1: (1, 1), 2: (12, 10), 3: (4, 3), 4: (3, 2), 5: (16, 9), 6: (5, 4), 7: (2, 1)}
_HEADER_SIZE = 16  # enough for the size and the orientation
_DAMAGED = "a damaged JPEG XL file"


def is_jxl(start: bytes) -> bool:
    return start.startswith((BARE, CONTAINER))


class JxlFile(ImageFile.ImageFile):
    format = FORMAT

    def _open(self) -> None:
        self._file = Span.whole(cast(BinaryIO, self.fp))
        try:
            start = b"".join(part.peek(_HEADER_SIZE) for part in codestream(self._file))
        except Unparsable:
            raise ValueError(_DAMAGED) from None
        width, height, orientation = _header(start[:_HEADER_SIZE])
        self._size = (height, width) if orientation > 4 else (width, height)
        self._mode = "RGB"  # until the pixels are loaded
        self.info.update(_metadata(self._file))
        # libjxl turns the photo as the codestream says, and EXIF then only repeats that.
        # Programs that never set it there, such as Pillow, leave the turn to EXIF.
        if orientation != 1:
            self.info["original_orientation"] = orientation  # as the HEIF reader calls it
            with suppress(Exception):  # damaged EXIF data raises errors of every type
                self.getexif().pop(ExifTags.Base.Orientation, None)

    def load(self) -> Any:
        if self._im is None:
            decoded = _decode(b"".join(part.read(len(part)) for part in codestream(self._file)))
            self.im, self._mode, self._size = decoded.im, decoded.mode, decoded.size
            self.info["icc_profile"] = decoded.info.get("icc_profile")
        return Image.Image.load(self)


def _decode(data: bytes) -> Image.Image:
    """The upright pixels of a codestream."""
    from pillow_jxl import Decoder  # here, so that other formats don't wait for it

    decoder: Any = Decoder()  # its type hints are out of date
    try:
        _, about, pixels, profile, _ = decoder(data)
    except RuntimeError as error:
        raise ValueError(_DAMAGED) from error
    # Colour always comes in 8 bits, but grey in the file's depth, whatever the mode says.
    mode = about.mode if about.mode in ("LA", "RGB", "RGBA") else "L"
    depth = len(pixels) // (about.width * about.height * len(mode))
    if depth == 1:
        image = Image.frombytes(mode, (about.width, about.height), bytes(pixels))
    else:
        kind, white = ("u2", 65535) if depth == 2 else ("f4", 1)
        samples = np.frombuffer(pixels, kind).reshape(about.height, about.width, -1)
        image = to_eight_bit(samples, white, mode)
    image.info["icc_profile"] = bytes(profile)
    return image


def _header(start: bytes) -> tuple[int, int, int]:
    """The stored width and height, and the orientation (ISO 18181-1, annex D)."""
    bits = int.from_bytes(start[len(BARE) :], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    def side() -> int:
        return 8 * (1 + take(5)) if in_eights else 1 + take((9, 13, 18, 30)[take(2)])

    in_eights = take(1)
    height, ratio = side(), _RATIOS.get(take(3))
    width = height * ratio[0] // ratio[1] if ratio else side()
    all_default = take(1)
    has_extra_fields = not all_default and take(1)
    return width, height, 1 + take(3) if has_extra_fields else 1


def _metadata(file: Span) -> dict[str, bytes]:
    """The EXIF and XMP blocks under Pillow's names, without those that are damaged or too large."""
    found: dict[str, bytes] = {}
    if file.peek(2) == BARE:
        return found
    with suppress(Unparsable):
        for kind, box in boxes(file):
            is_packed = kind == b"brob"
            name = {b"Exif": "exif", b"xml ": "xmp"}.get(box.read(4) if is_packed else kind)
            if name and name not in found and len(box) <= MAX_METADATA:
                data = box.read(len(box))
                found[name] = _unpacked(data) if is_packed else data
    if exif := found.get("exif"):  # it starts with the offset of its TIFF header
        found["exif"] = exif[4 + int.from_bytes(exif[:4]) :]
    return {name: data for name, data in found.items() if data}


def _unpacked(data: bytes) -> bytes:
    unpacker = brotli.Decompressor()
    with suppress(brotli.error):
        unpacked: bytes = unpacker.process(data, output_buffer_limit=MAX_METADATA)
        if unpacker.is_finished():
            return unpacked
    return b""
