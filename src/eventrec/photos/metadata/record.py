"""The record in an XMP packet of the keywords that eventrec put there."""

import hashlib
import json
import os
from typing import NamedTuple

import msgspec

from eventrec.photos.metadata.fields import FIELDS, FLAT, Keyword, keywords_among, levels, spell
from eventrec.photos.metadata.xmp import NAMESPACES, BadXmp, Packet, full_name, texts_in

# The records are lists of JSON strings: other programs keep text intact, but not XMP structures.
ADDED, CREATED = "eventrec:Added", "eventrec:Created"
UNSEEN = "eventrec:Unseen"  # darktable's state when keywords were added to its sidecar


class Added(NamedTuple):
    """A value that eventrec added to a field."""

    photo: str  # a file name with its suffix, or "" in the photo's own packet
    field: str
    value: str


class Created(NamedTuple):
    """A field that eventrec created in the sidecar.

    Catalogues then ignore the user's keywords elsewhere, so those are copied into the field.
    """

    field: str
    copies: list[str]


class Record:
    def __init__(self, packet: Packet):
        self.packet = packet
        try:
            self.added = [msgspec.convert(json.loads(x), Added) for x in packet.values(ADDED)]
            created = [msgspec.convert(json.loads(x), Created) for x in packet.values(CREATED)]
        except ValueError, RecursionError:
            raise BadXmp("its record of eventrec's keywords is damaged") from None
        self.copies = dict(created)

    def of(self, photo: str) -> list[Added]:
        """What was added for this photo.

        It is matched by suffix, which tells apart the photos that share a sidecar (a.jpg and
        a.nef) and survives renaming. A catalogue may have copied the photo's own record here.
        """
        return [e for e in self.added if not e.photo or suffix(e.photo) == suffix(photo)]

    def peoples_keywords(self) -> list[Keyword]:
        """Those in the packet that eventrec neither added nor copied."""
        ours = {(field, value) for _, field, value in self.added}
        ours |= {(field, value) for field, values in self.copies.items() for value in values}
        return keywords_among(
            {f: [v for v in self.packet.values(f) if (f, v) not in ours] for f in FIELDS}
        )

    def keywords(self, photo: str) -> list[Keyword]:
        """Those that were added for this photo, whether or not they are still there."""
        entries = [entry for entry in self.of(photo) if entry.field in FIELDS]
        flat = [(entry.value,) for entry in entries if entry.field == FLAT]
        nested = []
        for _, field, value in entries:
            if field != FLAT:
                keyword = levels(value, field)
                # Only the flat field shows which form of a separator the name really has.
                names = (n for n in flat if spell(n, field) == spell(keyword[-1:], field))
                nested.append(keyword[:-1] + next(names, keyword[-1:]))
        return list({keyword[-1]: keyword for keyword in flat + nested}.values())

    def darktables_state(self) -> str:
        """It changes with the edits, stars and others' keywords. Without darktable it is empty."""
        if not self.packet.has("darktable:xmp_version"):
            return ""
        names = (f"{{{NAMESPACES['darktable']}}}", full_name("xmp:Rating"))
        own = [
            texts_in(e) for name, e in self.packet.properties().items() if name.startswith(names)
        ]
        ours = {name for _, field, value in self.added for name in levels(value, field)}
        state = [*sorted(own), sorted(set(self.packet.values(FLAT)) - ours)]
        return hashlib.sha256(json.dumps(state).encode()).hexdigest()[:12]

    def was_the_users(self, photo: str, name: str) -> bool:
        """Whether the photo had this keyword before eventrec gave it the same one."""
        added = any(entry[1:] == (FLAT, name) for entry in self.of(photo))
        others = [value for value in self.packet.values(FLAT) if value != name]
        theirs = [*others, *self.copies.get(FLAT, ())]
        return not added or name.casefold() in map(str.casefold, theirs)

    def was_removed(self, photo: str, keyword: Keyword) -> bool:
        """Whether another program took the keyword out.

        Each program edits only the fields that it knows, and may drop the others. Some keep only
        nested keywords in Lightroom's field. Every program maintains the flat one.
        darktable overwrites keywords that it hasn't read whenever it saves an edit, and that is
        nobody's answer.
        """
        if self.packet.values(UNSEEN) not in ([], [self.darktables_state()]):
            return False
        recorded = {entry.field for entry in self.of(photo) if self.packet.has(entry.field)}
        if len(keyword) == 1:
            recorded.discard("lr:hierarchicalSubject")
        for field in recorded | {FLAT}:
            names = {spell(levels(v, field)[-1:], field) for v in self.packet.values(field)}
            if spell(keyword[-1:], field).casefold() not in map(str.casefold, names):
                return True
        return False


def suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def recorded_name(name: str) -> str:
    """Only the suffix counts, so photos with the same metadata get the very same sidecar."""
    return f"photo{os.path.splitext(name)[1]}"
