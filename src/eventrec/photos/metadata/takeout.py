"""The JSON file that Google Takeout puts beside each photo."""

import re
from collections.abc import Container

import msgspec

from eventrec.photos.metadata.capture import MAX_OFFSET, Capture

_LONGEST = 46  # Takeout cuts a name here, before it adds "(1)" and ".json"
_SUPPLEMENTAL = ".supplemental-metadata"
# An edited copy shares its original's file. The word is in the language of the account.
_EDITED = (
    *("-edited", "-bearbeitet", "-bewerkt", "-editado", "-editat", "-edytowane", "-ha editado"),
    *("-modificato", "-modifié", "-modifie\u0301", "-redigeret", "-redigert", "-編集済み"),
)
_NUMBERED = re.compile(r"(.*)(\(\d+\))", re.DOTALL)
_PLAUSIBLE = 10**10  # seconds on either side of 1970: over 300 years


class _Time(msgspec.Struct):
    timestamp: int


class _Place(msgspec.Struct):
    latitude: float | None = None
    longitude: float | None = None


class _Record(msgspec.Struct, rename="camel"):
    photo_taken_time: _Time | None = None
    geo_data: _Place | None = None  # as the user may have corrected it
    geo_data_exif: _Place | None = None


def takeout_name(stem: str, suffix: str, names: Container[str]) -> str | None:
    """Which of `names` is the JSON file of the photo named `stem` + `suffix`."""
    if stem.endswith(")") and (match := _NUMBERED.fullmatch(stem)):
        unnumbered, number = match.groups()  # the file of a(1).jpg is a.jpg(1).json
        if found := _spelt(_unedited(unnumbered), suffix, number, names):
            return found
    found = _spelt(stem, suffix, "", names)
    if found is None and stem.endswith(_EDITED):
        return takeout_name(_unedited(stem), suffix, names)
    return found


def _unedited(stem: str) -> str:
    return stem.rpartition("-")[0] if stem.endswith(_EDITED) else stem


def _spelt(stem: str, suffix: str, number: str, names: Container[str]) -> str | None:
    for start in (stem + suffix + _SUPPLEMENTAL, stem + suffix, stem):
        name = f"{start[:_LONGEST]}{number}.json"
        if name in names:
            return name
    return None


def with_takeout(capture: Capture, data: bytes) -> Capture:
    """The capture with the file's time and place. Any other JSON file changes nothing."""
    try:
        record = msgspec.json.decode(data, type=_Record, strict=False)  # times are strings
    except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
        return capture
    for place in filter(None, (record.geo_data_exif, record.geo_data)):
        capture = capture.with_place(place.latitude, place.longitude)
    utc = record.photo_taken_time.timestamp if record.photo_taken_time else 0
    if utc == 0 or abs(utc) > _PLAUSIBLE:
        return capture
    if capture.local is None or abs(capture.local - utc) > MAX_OFFSET:
        # No time zone explains such a difference, so the user has corrected the date.
        return capture.with_time_of(Capture(utc=utc))
    # Where the camera gave no time zone, Google has guessed one.
    return capture if capture.utc is not None else capture.with_time_of(Capture(capture.local, utc))
