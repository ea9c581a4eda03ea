"""Times as EXIF, XMP and file names write them."""

import re
from datetime import UTC, datetime

from eventrec.photos.metadata.capture import MAX_OFFSET, Capture

_WRITTEN = re.compile(
    r"(?P<year>\d{4})[-:/](?P<month>\d\d)[-:/](?P<day>\d\d)"
    r"(?:[T ](?P<hour>\d\d):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?"
    r" ?(?P<zone>Z|[-+]\d\d:?\d\d)?)?"
)
# IMG_20190514_153012, 2019-05-14 15.30.12, Screenshot 2019-05-14 at 3.30.12 PM, IMG-20190514-WA01
_IN_NAME = re.compile(
    r"(?<!\d)(?P<year>(?:19|20)\d\d)(?P<mark>[-_.]?)(?P<month>\d\d)(?P=mark)(?P<day>\d\d)"
    r"(?:(?:[-_T ]| at |)(?P<hour>\d\d|\d(?=[.:]))[-_.:]?(?P<minute>\d\d)[-_.:]?(?P<second>\d\d)"
    r"(?:\d{3})?(?:\s(?P<half>[AP]M))?)?(?!\d)"
)
# A random name, such as a hash or a UUID, holds eight digits that read as a date by chance.
_RANDOM_NAME = re.compile(r"(?=\d*[a-f])[0-9a-f]{16}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-", re.IGNORECASE)
_FIRST_PHOTO = 1826
_NAMED_IN_UTC = "PXL_"  # by Google's Pixel phones


def parse_time(text: str) -> Capture:
    """From EXIF's 2019:05:14 15:30:12 or XMP's 2019-05-14T15:30:12+02:00; empty if neither."""
    match = _WRITTEN.match(text.strip())
    local = _seconds(match) if match else None
    if match is None or local is None:
        return Capture()
    offset = _offset(match["zone"]) if match["zone"] else None
    return Capture(local, None if offset is None else local - offset)


def time_in_name(name: str) -> Capture:
    match = None if _RANDOM_NAME.search(name) else _IN_NAME.search(name)
    if match is None:
        return Capture()
    seconds = _seconds(match)
    return Capture(utc=seconds) if name.startswith(_NAMED_IN_UTC) else Capture(local=seconds)


def _seconds(match: re.Match[str]) -> int | None:
    """A date without a time is taken as noon, which is nearest to the rest of that day's photos."""
    hour = int(match["hour"] or 12)
    if half := match.groupdict().get("half"):
        hour = hour % 12 + (12 if half == "PM" else 0)
    year, month, day, minute, second = (
        int(match[part] or 0) for part in ("year", "month", "day", "minute", "second")
    )
    if year < _FIRST_PHOTO:  # such as 0000 or 0001, from a clock that was never set
        return None
    try:
        return int(datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp())
    except ValueError:
        return None


def _offset(zone: str) -> int | None:
    if zone == "Z":
        return 0
    seconds = int(zone[1:3]) * 3600 + int(zone[-2:]) * 60
    if seconds > MAX_OFFSET:
        return None
    return -seconds if zone[0] == "-" else seconds
