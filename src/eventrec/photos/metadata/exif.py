"""The EXIF tags that say when, where and with what a photo was taken, and what it shows."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

from PIL import Image, TiffTags
from PIL.ExifTags import GPS, IFD, Base

from eventrec.photos.metadata.capture import MAX_OFFSET, Capture
from eventrec.photos.metadata.iptc import decoded, without_controls
from eventrec.photos.metadata.times import parse_time
from eventrec.terminal import printable

_ZONE_STEP = 15 * 60  # every time zone is a multiple of this from UTC
RATING = 0x4746
_MAIN_TAGS = {
    *(Base.Make, Base.Model, Base.Orientation, Base.DateTimeOriginal, Base.XMLPacket),
    *(Base.ImageDescription, Base.Artist, Base.Copyright, RATING, Base.XPKeywords, Base.IPTCNAA),
}


@dataclass
class Exif:
    """A damaged file can hold a value of any type under any tag."""

    tags: dict[int, Any] = field(default_factory=dict)  # of the main and the Exif directories
    gps: dict[int, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, loaded: Image.Exif) -> Self:
        """Pillow reads tags on demand, so their file must still be open."""
        exif = cls()
        if directory := loaded._info:
            # Photoshop declares this block as numbers, of which Pillow would give only the first.
            directory.tagtype[Base.IPTCNAA] = TiffTags.UNDEFINED
        # On damaged metadata Pillow raises errors of every type.
        for tag in _MAIN_TAGS.intersection(loaded):
            with suppress(Exception):
                exif.tags[tag] = loaded[tag]
        with suppress(Exception):
            exif.tags = loaded.get_ifd(IFD.Exif) | exif.tags
        with suppress(Exception):
            exif.gps = dict(loaded.get_ifd(IFD.GPSInfo))
        return exif

    @property
    def orientation(self) -> int:
        value = self.tags.get(Base.Orientation)
        return value if isinstance(value, int) and 1 <= value <= 8 else 1

    @property
    def keywords(self) -> list[str]:
        """Those that Windows Explorer writes."""
        value = self.tags.get(Base.XPKeywords)
        text = value.decode("utf-16-le", "ignore") if isinstance(value, bytes) else ""
        return list(filter(None, map(without_controls, text.split(";"))))

    def words(self, tag: int) -> str:
        """The text that a person typed under this tag."""
        value = self.tags.get(tag)
        if isinstance(value, str):
            value = value.encode("latin-1", "replace")  # as Pillow decoded it
        if not isinstance(value, bytes):
            return ""
        if tag == Base.UserComment:  # its first eight bytes name its encoding
            encoding, value = value[:8], value[8:]
            if encoding == b"UNICODE\0":
                big_endian = value[::2].count(0) > value[1::2].count(0)
                text = value.decode("utf-16-be" if big_endian else "utf-16-le", "ignore")
                return without_controls(text).lstrip("\ufeff")
        return decoded(value.strip(b"\0 ").partition(b"\0")[0])

    @property
    def capture(self) -> Capture:
        """EXIF's other dates say when a photo was scanned or edited, so they are not read."""
        taken = _text(self.tags.get(Base.DateTimeOriginal))
        time = parse_time(taken + _text(self.tags.get(Base.OffsetTimeOriginal)))
        utc = time.utc
        if utc is None and time.local is not None:
            utc = self._utc_from_gps(time.local)
        latitude = self._degrees(GPS.GPSLatitude, GPS.GPSLatitudeRef)
        longitude = self._degrees(GPS.GPSLongitude, GPS.GPSLongitudeRef)
        return Capture(time.local, utc, camera=self._camera()).with_place(latitude, longitude)

    def _camera(self) -> str:
        make, model = _text(self.tags.get(Base.Make)), _text(self.tags.get(Base.Model))
        brand = make.partition(" ")[0]
        repeats_brand = brand.lower() in model.lower()
        return printable(model if repeats_brand else f"{make} {model}".strip())

    def _degrees(self, tag: int, hemisphere: int) -> float | None:
        degrees = _sexagesimal(self.gps.get(tag))
        if degrees is not None and _text(self.gps.get(hemisphere)) in ("S", "W"):
            return -degrees
        return degrees

    def _utc_from_gps(self, local: int) -> int | None:
        """A fix can be minutes older than the photo, so it gives only the time zone."""
        midnight = parse_time(f"{_text(self.gps.get(GPS.GPSDateStamp))} 00:00").local
        hours = _sexagesimal(self.gps.get(GPS.GPSTimeStamp))
        if midnight is None or hours is None:
            return None
        offset = round((local - midnight - hours * 3600) / _ZONE_STEP) * _ZONE_STEP
        return local - offset if abs(offset) <= MAX_OFFSET else None


def _text(value: object) -> str:
    if isinstance(value, bytes):
        value = value.decode("latin-1")
    return value.partition("\0")[0].strip() if isinstance(value, str) else ""


def _sexagesimal(parts: Any) -> float | None:
    """Degrees or hours, from those with their minutes and seconds."""
    try:
        whole, minutes, seconds = map(float, parts)
    except TypeError, ValueError, ZeroDivisionError:
        return None
    value = whole + minutes / 60 + seconds / 3600
    return value if 0 <= value <= 360 else None
