"""Changes a photo's keywords in a sidecar, and records the change there so it can be undone."""

import json
from collections.abc import Callable, Sequence
from functools import cache

from eventrec.photos.metadata.fields import FIELDS, Keyword, keywords_in, spell
from eventrec.photos.metadata.record import ADDED, CREATED, Added, Created, Record
from eventrec.photos.metadata.xmp import Packet

Embedded = Callable[[], tuple[list[Packet], list[str]]]


class Ledger(Record):
    def set(
        self,
        photo: str,
        keywords: Sequence[Keyword],
        embedded: Embedded,
        fields: Sequence[str] = FIELDS,
    ) -> bool:
        """Make `keywords` the only ones added for this photo. Returns whether anything changed."""
        before, earlier = self._state(), self.of(photo)
        wanted = [Added(photo, field, spell(k, field)) for k in keywords for field in fields]
        visible = cache(lambda: self._visible(embedded))
        # Copy the user's keywords first, so that the new keyword isn't mistaken for one of them.
        earlier_fields = {entry.field for entry in earlier}
        for entry in wanted:
            new_here = entry.field in self.copies and entry.field not in earlier_fields
            if new_here or not self.packet.has(entry.field):
                self._copy(entry.field, visible())
        kept = [entry for entry in wanted if self._claim(entry)]
        self.added = [entry for entry in self.added if entry not in earlier or entry in kept]
        self.added += [entry for entry in kept if entry not in self.added]
        for _, field, value in earlier:
            if not self._is_ours(field, value):
                self.packet.remove(field, value)
        self._drop_unused_fields()
        if self._state() == before:
            return False
        self._write_records()
        return True

    def _drop_unused_fields(self) -> None:
        """Remove the fields that eventrec created and no longer uses, unless the user now does."""
        in_use = {entry.field for entry in self.added}
        unused = [field for field in self.copies if field not in in_use]
        for field in unused:
            copies = self.copies.pop(field)
            if all(value in copies for value in self.packet.values(field)):
                self.packet.drop(field)

    def _write_records(self) -> None:
        self.packet.drop(ADDED)
        for entry in self.added:
            self.packet.add(ADDED, json.dumps(entry))
        self.packet.drop(CREATED)
        for field, copies in self.copies.items():
            self.packet.add(CREATED, json.dumps(Created(field, copies)))

    def _claim(self, entry: Added) -> bool:
        """Put the value in its field. Returns False if the user has it there already."""
        if entry.value in self.packet.values(entry.field):
            return self._is_ours(entry.field, entry.value)
        self.packet.add(entry.field, entry.value)
        return True

    def _is_ours(self, field: str, value: str) -> bool:
        claimed = any(entry.field == field and entry.value == value for entry in self.added)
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
