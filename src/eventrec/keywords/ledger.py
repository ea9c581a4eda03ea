"""Changing a photo's keyword in a sidecar, with a record by which the change can be undone."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import PurePath
from typing import NamedTuple

import msgspec

from eventrec.keywords.fields import FIELDS, Keyword, keywords_in, spell
from eventrec.keywords.xmp import BadXmp, Packet

# Lists of JSON text, since programs that rewrite a sidecar keep text as it is, unlike structures.
ADDED, CREATED = "eventrec:Added", "eventrec:Created"

Embedded = Callable[[], tuple[list[Packet], list[str]]]


class Added(NamedTuple):
    photo: str  # its file name
    field: str
    value: str


class Created(NamedTuple):
    """A field that the sidecar lacked. It would hide keywords found elsewhere, so it has copies."""

    field: str
    copies: list[str]


class Ledger:
    def __init__(self, packet: Packet):
        self.packet = packet
        try:
            self.added = [msgspec.convert(json.loads(x), Added) for x in packet.values(ADDED)]
            created = [msgspec.convert(json.loads(x), Created) for x in packet.values(CREATED)]
        except (ValueError, RecursionError):
            raise BadXmp("its record of eventrec's keywords is damaged") from None
        self.copies = dict(created)

    def of(self, photo: str) -> list[Added]:
        """Photos that share a sidecar differ in their suffix, which also outlasts a renaming."""
        suffix = PurePath(photo).suffix.lower()
        return [entry for entry in self.added if PurePath(entry.photo).suffix.lower() == suffix]

    def set(self, photo: str, keyword: Keyword | None, embedded: Embedded) -> bool:
        """Make `keyword` the only one added for this photo. Returns whether anything changed."""
        before, earlier = self._state(), self.of(photo)
        wanted = [Added(photo, field, spell(keyword, field)) for field in FIELDS if keyword]
        visible = cache(lambda: self._visible(embedded))
        for entry in wanted:  # all copies first, so that the new keyword isn't taken for one
            new_here = entry.field in self.copies and entry.field not in (e.field for e in earlier)
            if new_here or not self.packet.has(entry.field):
                self._copy(entry.field, visible())
        kept = [entry for entry in wanted if self._claim(entry)]
        self.added = [entry for entry in self.added if entry not in earlier or entry in kept]
        self.added += [entry for entry in kept if entry not in self.added]
        for _, field, value in earlier:
            if not self._is_ours(field, value):
                self.packet.remove(field, value)
        for field in [f for f in self.copies if f not in (entry.field for entry in self.added)]:
            copies = self.copies.pop(field)
            if all(value in copies for value in self.packet.values(field)):  # else the user's now
                self.packet.drop(field)
        if self._state() == before:
            return False
        for field, records in ((ADDED, self.added), (CREATED, self.copies.items())):
            self.packet.drop(field)
            for record in records:
                self.packet.add(field, json.dumps(record))
        return True

    def _claim(self, entry: Added) -> bool:
        """Put the value in its field. Returns False if the user has it there already."""
        if entry.value in self.packet.values(entry.field):
            return self._is_ours(entry.field, entry.value)
        self.packet.add(entry.field, entry.value)
        return True

    def _is_ours(self, field: str, value: str) -> bool:
        claimed = any(entry[1:] == (field, value) for entry in self.added)
        return claimed or value in self.copies.get(field, ())

    def _visible(self, embedded: Embedded) -> list[Keyword]:
        """The user's keywords, in the sidecar and in the photo."""
        inside, iptc = embedded()
        own = [
            keyword
            for keyword in keywords_in([self.packet], ())
            if not any(spell(keyword, entry.field) == entry.value for entry in self.added)
        ]
        return own + keywords_in(inside, iptc)

    def _copy(self, field: str, keywords: list[Keyword]) -> None:
        copies = self.copies.setdefault(field, [])
        for value in filter(None, (spell(keyword, field) for keyword in keywords)):
            if value not in copies:
                copies.append(value)
                if value not in self.packet.values(field):
                    self.packet.add(field, value)

    def _state(self) -> str:
        return repr((self.added, self.copies, [self.packet.values(field) for field in FIELDS]))
