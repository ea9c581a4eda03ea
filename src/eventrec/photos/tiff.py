"""What Pillow's TIFF reader leaves to its caller: which page is the photo, and what is white."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, TiffImagePlugin
from PIL.ExifTags import Base as Tag

from eventrec.photos.samples import to_eight_bit, usual_white

_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB = 0, 1, 2
_REDUCED, _MASK = 1, 4  # flags of NewSubfileType
_OLD_REDUCED = 2  # a value of SubfileType
_SENSOR = (32803, 34892)  # photometric interpretations of raw data, which Pillow can't show
_MAX_PAGES = 64  # that are searched for the photo

Tags = TiffImagePlugin.ImageFileDirectory_v2


class TiffFile(TiffImagePlugin.TiffImageFile):
    """The first full-size page. If `is_negative`, its grey values have yet to be inverted."""

    is_negative = False

    def _setup(self) -> None:
        # Pillow calls this between reading a page's tags and acting on them.
        if _is_preview(self.tag_v2):
            self._turn_to_full_page()
        tags = self.tag_v2
        # Pillow inverts plain grey of up to 8 bits. The rest it refuses or shows as a negative.
        bits = tags.get(Tag.BitsPerSample, (1,))
        if tags.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO and sum(bits) > 8:
            tags[Tag.PhotometricInterpretation] = _BLACK_IS_ZERO
            self.is_negative = True
        super()._setup()

    def samples(self) -> NDArray[Any]:
        """The values of deep grey. Pillow takes 12 bits for 16, and unsigned 32 bits for signed."""
        values: NDArray[Any] = np.asarray(self)
        bits = self.tag_v2.get(Tag.BitsPerSample)
        if bits == (12,):
            values = values * (65535 / 4095)
        if bits == (32,) and self.tag_v2.get(Tag.SampleFormat, (1,)) == (1,):
            values = values.view(np.uint32)
            if values.max() >= 2**31 or (self.is_negative and values.max() >= 2**17):
                values = values / 65537  # it uses the whole range
        return values

    def _turn_to_full_page(self) -> None:
        for page in self._later_pages():
            if Tag.ImageWidth in page and not _is_preview(page):
                if page.get(Tag.PhotometricInterpretation) in _SENSOR:
                    continue
                # The first page's tags describe the whole file, unless this one has its own.
                for tag in (Tag.Orientation, Tag.InterColorProfile):
                    if tag in self.tag_v2 and tag not in page:
                        page[tag] = self.tag_v2[tag]
                self.tag_v2 = page
                if turn := page.get(Tag.Orientation):
                    self.getexif()[Tag.Orientation] = turn
                return

    def _later_pages(self) -> Iterator[Tags]:
        """The pages that follow the first or hang below it (SubIFDs), nearest first."""
        assert self.fp is not None
        self.fp.seek(0)
        header = self.fp.read(16)
        offsets = _neighbours(self.tag_v2)
        for count, offset in enumerate(offsets):
            if count == _MAX_PAGES:
                return
            page = Tags(header if self.tag_v2._bigtiff else header[:8])
            self.fp.seek(offset)
            page.load(self.fp)
            offsets += _neighbours(page)
            yield page


def read_unusual(file: BinaryIO, max_pixels: int) -> Image.Image | None:
    """A TIFF that Pillow has no mode for, through tifffile. None if it is no grey or RGB photo."""
    import tifffile

    file.seek(0)
    with tifffile.TiffFile(file, name="photo") as tiff:
        pages = (page.aspage() for page in islice(tiff.pages, _MAX_PAGES))
        page = next((page for page in pages if not (page.is_reduced or page.is_mask)), None)
        if page is None or page.photometric not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB):
            return None
        if page.size > max_pixels:  # counted in samples, since each takes several bytes
            raise Image.DecompressionBombError
        # Its axes are planes, depth, height, width and samples; planes or samples are channels.
        samples = np.concatenate(list(page.asarray(squeeze=False)[:, 0]), axis=2)
        mode = "RGB" if page.photometric == _RGB else "L"
        if page.extrasamples:  # in Pillow's modes, a small "a" is premultiplied alpha
            mode += {1: "a", 2: "A"}.get(page.extrasamples[0], "")
        samples = samples[..., : len(mode)]
        white = usual_white(samples) if samples.dtype.kind == "f" else 2**page.bitspersample - 1
        if page.photometric == _WHITE_IS_ZERO:
            samples[..., 0] = white - samples[..., 0]
        image = to_eight_bit(samples, white, mode)
        image = image.convert(mode.upper())
        image.info["icc_profile"] = page.tags.valueof(Tag.InterColorProfile)
        image.getexif()[Tag.Orientation] = int(page.tags.valueof(Tag.Orientation, 1))
        return image


def is_tiff(start: bytes) -> bool:
    return start.startswith(tuple(TiffImagePlugin.PREFIXES))


def _neighbours(page: Tags) -> list[int]:
    below: Any = page.get(Tag.SubIFDs, ())
    return [at for at in (*(below if isinstance(below, tuple) else [below]), page.next) if at]


def _is_preview(page: Tags) -> bool:
    flags = page.get(Tag.NewSubfileType, 0)
    is_flagged = isinstance(flags, int) and flags & (_REDUCED | _MASK)
    return bool(is_flagged) or page.get(Tag.SubfileType) == _OLD_REDUCED
