"""The time and place in an XMP packet, where catalogues write a person's corrections."""

import re

from eventrec.photos.metadata.capture import Capture
from eventrec.photos.metadata.times import parse_time
from eventrec.photos.metadata.xmp import Packet

_TIME_FIELDS = ("exif:DateTimeOriginal", "photoshop:DateCreated")
_DAY = 24 * 3600
_NUMBER = r"(\d{1,3}(?:\.\d+)?)"
_COORDINATE = re.compile(rf"(-?){_NUMBER}(?:,{_NUMBER})?(?:,{_NUMBER})? ?([NSEW]?)")  # 48,51.5N


def corrected(capture: Capture, packet: Packet) -> Capture:
    """The capture with the packet's time and place, where it has them."""
    latitude = _degrees(packet.values("exif:GPSLatitude"))
    longitude = _degrees(packet.values("exif:GPSLongitude"))
    capture = capture.with_place(latitude, longitude)
    for text in (text for field in _TIME_FIELDS for text in packet.values(field)):
        time = parse_time(text)
        if time.local is None:
            continue
        if capture.local is not None and time.utc is None:
            # A copy of the same time without its zone, or of its date alone, corrects nothing.
            precision = _DAY if len(text) <= len("2019-05-14") else 1
            if time.local // precision == capture.local // precision:
                return capture
        return capture.with_time_of(time)
    return capture


def _degrees(values: list[str]) -> float | None:
    match = _COORDINATE.fullmatch(values[0]) if values else None
    if match is None:
        return None
    sign, whole, minutes, seconds, hemisphere = match.groups()
    degrees = float(whole) + float(minutes or 0) / 60 + float(seconds or 0) / 3600
    return -degrees if sign or hemisphere in ("S", "W") else degrees
