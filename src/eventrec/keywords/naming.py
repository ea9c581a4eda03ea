"""Which sidecars are a photo's, when files in one folder have similar names."""

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from eventrec.keywords.programs import Naming
from eventrec.photos.find import is_photo, is_raw
from eventrec.photos.metadata.read import names_in, stated_suffix
from eventrec.photos.metadata.record import suffix
from eventrec.photos.metadata.xmp import Packet

_DUPLICATE = re.compile(r"(.+)_\d{2,}(\.\w+)\.xmp")  # darktable's photo_01.jpg.xmp


class Names(NamedTuple):
    """Those that a photo's sidecars may have."""

    whole: str  # photo.jpg.xmp
    stem: str | None  # photo.xmp, unless that is the whole name of another photo's sidecar
    contested: bool  # another photo may own photo.xmp
    duplicates: list[str]

    @property
    def all(self) -> list[str]:
        return [self.whole, *([self.stem] if self.stem else []), *self.duplicates]


class Folder:
    """One listing of a folder."""

    def __init__(self, path: str):
        self._names = names_in(path)
        self._by_stem, self._duplicates = defaultdict(list), defaultdict(list)
        for name in sorted(self._names):
            if is_photo(name):
                self._by_stem[os.path.splitext(name)[0]].append(name)
            elif (match := _DUPLICATE.fullmatch(name)) and name[:-4] not in self._names:
                self._duplicates[match[1] + match[2]].append(name)

    def names_for(self, photo: str) -> Names:
        stem = os.path.splitext(photo)[0]
        is_taken = stem in self._names and is_photo(stem)
        # A raw file and one JPEG are the same picture. A JPEG and a PNG need not be.
        rivals = [name for name in self._by_stem.get(stem, ()) if not is_raw(name)]
        contested = not is_raw(photo) and len(rivals) > 1
        stem_name = None if is_taken or stem == photo else self._xmp(stem)
        return Names(self._xmp(photo), stem_name, contested, self._duplicates.get(photo, []))

    def _xmp(self, start: str) -> str:
        is_upper = f"{start}.XMP" in self._names and f"{start}.xmp" not in self._names
        return f"{start}.XMP" if is_upper else f"{start}.xmp"


def is_owner(photo: Path, names: Names, sidecar: str, packet: Packet) -> bool:
    """Whether the sidecar of that name and content describes this photo."""
    if sidecar == names.whole:
        return True
    if sidecar == names.stem:
        stated = stated_suffix(packet)
        return stated == photo.suffix.lower() if stated else not names.contested
    return photo.name in packet.values("xmpMM:DerivedFrom")


def name_to_create(
    names: Names, existing: list[str], of_others: list[str], naming: Naming | None
) -> str | None:
    """The sidecar that the photo needs beside its `existing` ones, if any."""
    stem_is_usable = names.stem and names.stem not in of_others and not names.contested
    if naming == "photo.xmp" and stem_is_usable:
        return None if names.stem in existing else names.stem
    stem_will_do = names.stem in existing and naming != "photo.jpg.xmp"
    return None if stem_will_do or names.whole in existing else names.whole


def photo_named_by(sidecar: Path, recorded: str) -> Path:
    """Where its photo is or was. `recorded` is a name with that photo's suffix."""
    photo, ending = sidecar.with_suffix(""), os.path.splitext(recorded)[1]
    return photo if suffix(photo.name) == ending.lower() else photo.with_name(photo.name + ending)
