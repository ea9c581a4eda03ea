"""When and where a photo was taken."""

import msgspec

MAX_OFFSET = 14 * 3600  # no time zone is further from UTC


class Capture(msgspec.Struct, frozen=True):
    """Times are in seconds since 1970. A source may give either time without the other."""

    local: int | None = None  # the camera's wall clock, counted as if it were UTC
    utc: int | None = None
    latitude: float | None = None
    longitude: float | None = None
    camera: str = ""

    @property
    def has_time(self) -> bool:
        return self.local is not None or self.utc is not None

    def with_time_of(self, other: Capture) -> Capture:
        return msgspec.structs.replace(self, local=other.local, utc=other.utc)

    def with_place(self, latitude: float | None, longitude: float | None) -> Capture:
        """Unchanged if that is no place. A device without a fix writes 0, 0."""
        if latitude is None or longitude is None or latitude == longitude == 0:
            return self
        if not (abs(latitude) <= 90 and abs(longitude) <= 180):
            return self
        return msgspec.structs.replace(self, latitude=latitude, longitude=longitude)
