"""Changes a photo's keywords in a sidecar, and records the change there so it can be undone."""

import json
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache

from eventrec.keywords.echoes import remove_echoes
from eventrec.photos.metadata.fields import FIELDS, FLAT, Keyword, levels, merged, spell
from eventrec.photos.metadata.record import ADDED, CREATED, Added, Created, Record
from eventrec.photos.metadata.xmp import Packet

# Gives the photo's other packets, and its keywords outside XMP.
Embedded = Callable[[], tuple[list[Packet], list[str]]]


class Ledger(Record):
    def set(
        self,
        photo: str,
        keywords: Sequence[Keyword],
        embedded: Embedded,
        fields: Sequence[str] = FIELDS,
        *,
        keep_copies: bool = False,
    ) -> bool:
        """Make `keywords` the only ones added for this photo. Returns whether anything changed.

        `keep_copies` leaves the user's keywords in a field that eventrec no longer uses.
        """
        before, earlier = self._state(), self.of(photo)
        had = [k for k in self.keywords(photo) if not self.was_the_users(photo, k[-1])]
        visible = cache(lambda: self._visible(embedded))
        # Copy the user's keywords first, so that the new keyword isn't mistaken for one of them.
        earlier_fields = {entry.field for entry in earlier}
        for field in fields if keywords else ():
            new_here = field in self.copies and field not in earlier_fields
            if new_here or not self.packet.values(field):
                self._copy(field, visible())
        wanted = [Added(photo, field, spell(k, field)) for k in keywords for field in fields]
        kept = [entry for entry in wanted if self._claim(entry)]
        self.added = [entry for entry in self.added if entry not in earlier or entry in kept]
        self.added += [entry for entry in kept if entry not in self.added]
        for _, field, value in earlier:
            if not self._is_ours(field, value):
                self.packet.remove(field, value)
        for keyword in had:
            if keyword not in keywords and not self._is_ours(FLAT, spell(keyword, FLAT)):
                remove_echoes(self, keyword)
        self._drop_unused_fields(keep_copies)
        return self._save_if_changed(before)

    def adopt(self, photo: str, embedded: Sequence[Keyword]) -> bool:
        """Claim what a catalogue copied here from the keywords that eventrec embedded.

        A sidecar that is older than those has a record, or else has them in every field.
        A keyword may be here without its parents too, as it is in IPTC.
        """
        if self.of(photo):
            return False
        before = self._state()
        for keyword in embedded:
            entries = [Added(photo, field, spell(keyword, field)) for field in FIELDS]
            if not all(map(self._is_present, entries)):
                alone = [Added(photo, field, spell(keyword[-1:], field)) for field in FIELDS]
                self.added += filter(self._is_present, dict.fromkeys(alone + entries))
        return self._save_if_changed(before)

    def follow(self, embedded: Embedded) -> bool:
        """Bring the copies of the user's keywords up to date. Returns whether any changed."""
        if not self.copies:
            return False
        before, elsewhere = self._state(), _keywords_of(embedded)
        visible = self.peoples_keywords() + elsewhere
        for field, copies in self.copies.items():
            current = {spell(keyword, field) for keyword in visible}
            for value in [value for value in copies if value not in current]:
                copies.remove(value)
                if not self._is_ours(field, value):
                    self.packet.remove(field, value)
            self._copy(field, merged(elsewhere))
        return self._save_if_changed(before)

    def is_untouched(self) -> bool:
        """Whether the keywords are all eventrec's, and the user has removed none of its copies."""
        present = {(field, value) for field in FIELDS for value in self.packet.values(field)}
        copied = {(field, value) for field, values in self.copies.items() for value in values}
        return copied <= present and all(self._is_ours(*entry) for entry in present)

    def _drop_unused_fields(self, keep_copies: bool) -> None:
        """Remove the fields that eventrec created and no longer uses, unless the user now does."""
        in_use = {entry.field for entry in self.added}
        unused = [field for field in self.copies if field not in in_use]
        for field in unused:
            copies = self.copies.pop(field)
            if all(value in copies and not keep_copies for value in self.packet.values(field)):
                self.packet.drop(field)

    def _save_if_changed(self, before: str) -> bool:
        changed = self._state() != before
        if changed:
            self._write_records()
        return changed

    def _write_records(self) -> None:
        self.packet.drop(ADDED)
        for entry in self.added:
            self.packet.add(ADDED, json.dumps(entry))
        self.packet.drop(CREATED)
        for field, copies in self.copies.items():
            self.packet.add(CREATED, json.dumps(Created(field, copies)))

    def _claim(self, entry: Added) -> bool:
        """Put the value in its field. Returns False if the user has it there already.

        A value that matches a copy is claimed, since that keeps the field and so the copy.
        """
        _, field, value = entry
        values = self.packet.values(field)
        if value in values:
            return self._is_ours(field, value)
        ours = [added.value for added in self.added if added.field == field]
        copies = self.copies.get(field, ())
        for other in values:
            if (other in copies or other not in ours) and _says_the_same(other, value, field):
                return other in copies or value in ours
        self.packet.add(field, value)
        return True

    def _is_present(self, entry: Added) -> bool:
        return entry.value in self.packet.values(entry.field)

    def _is_ours(self, field: str, value: str) -> bool:
        claimed = any(entry.field == field and entry.value == value for entry in self.added)
        return claimed or value in self.copies.get(field, ())

    def _visible(self, embedded: Embedded) -> list[Keyword]:
        """The user's keywords, in this packet and elsewhere."""
        return merged(self.peoples_keywords() + _keywords_of(embedded))

    def _copy(self, field: str, keywords: list[Keyword]) -> None:
        copies = self.copies.setdefault(field, [])
        for value in filter(None, (spell(keyword, field) for keyword in keywords)):
            if value not in copies:
                copies.append(value)
                if value not in self.packet.values(field):
                    self.packet.add(field, value)

    def _state(self) -> str:
        return repr((self.added, self.copies, [self.packet.values(field) for field in FIELDS]))


def _keywords_of(embedded: Embedded) -> list[Keyword]:
    packets, flat = embedded()
    records = [Record(packet) for packet in packets]
    ours = {keyword[-1] for record in records for keyword in record.keywords("")}
    in_xmp = [keyword for record in records for keyword in record.peoples_keywords()]
    return in_xmp + [(name,) for name in flat if name not in ours]


def _says_the_same(theirs: str, ours: str, field: str) -> bool:
    """In any case of letters. A keyword with no parent also matches one that has parents."""
    one, other = (levels(unicodedata.normalize("NFC", v).casefold(), field) for v in (theirs, ours))
    return other in (one, one[-1:])
