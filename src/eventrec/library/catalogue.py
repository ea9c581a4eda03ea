"""Answers given in a photo catalogue: a keyword of eventrec's that a person has taken out."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import msgspec

from eventrec.library.answers import Statement
from eventrec.library.history import AnswerReader
from eventrec.library.images import photos_of
from eventrec.library.store import Library
from eventrec.photos.metadata.fields import Keyword
from eventrec.photos.metadata.record import Record, recorded_name
from eventrec.photos.metadata.xmp import BadXmp, Packet

SOURCE = "keywords changed in a catalogue"


class Tagged(msgspec.Struct, frozen=True, omit_defaults=True):
    """What became of the keywords that eventrec gave a file."""

    kept: list[Keyword] = []
    removed: list[Keyword] = []
    ours_alone: list[str] = []  # the names of those that the user didn't have already
    embedded: list[Keyword] = []  # those that are kept in the file itself
    # What `tag` last found right. It is forgotten when the file or a sidecar changes.
    checked: tuple[str, list[Keyword]] | None = None

    def with_embedded(self, inside: Tagged) -> Tagged:
        """Sidecars overrule the file, which `tag` updates only when it is asked to."""
        if not (inside.kept or inside.removed):
            return self
        removed = list(dict.fromkeys(self.removed + inside.removed))
        kept = [keyword for keyword in self.kept or inside.kept if keyword not in removed]
        return Tagged(kept, removed, sorted({*self.ours_alone, *inside.ours_alone}), inside.kept)


def read_tagged(photo: str, packets: Sequence[Packet]) -> Tagged:
    """`photo` is the file's name, or "" for the packets inside it."""
    return _read_tagged(photo and recorded_name(photo), tuple(packets)) if packets else Tagged()


@lru_cache(maxsize=32)  # since sidecars that are the same are one object
def _read_tagged(photo: str, packets: tuple[Packet, ...]) -> Tagged:
    added: dict[Keyword, bool] = {}
    ours_alone = set()
    for packet in packets:
        with suppress(BadXmp):  # `tag` reports it
            record = Record(packet)
            for keyword in record.keywords(photo):
                added[keyword] = added.get(keyword) or record.was_removed(photo, keyword)
                if not record.was_the_users(photo, keyword[-1]):
                    ours_alone.add(keyword[-1])
    kept = [keyword for keyword, removed in added.items() if not removed]
    return Tagged(kept, [keyword for keyword in added if keyword not in kept], sorted(ours_alone))


class Keywords(NamedTuple):
    """A file's keywords at one time."""

    all: list[Keyword]
    tagged: Tagged
    companions: int

    @property
    def names(self) -> set[str]:
        return {name for keyword in self.all for name in keyword}


class Catalogue:
    """Compares each reading of a file with the last, so that a change is an answer only once."""

    def __init__(self, library: Library):
        self._library, self._answers = library, AnswerReader()

    def notice(self, key: tuple[bytes, bytes], image: int, now: Keywords) -> list[Statement]:
        """The answers that the change gives. Call it before the file's row is replaced."""
        here = self._stored("folder = ? AND name = ?", *key)
        removed, deleted = now.tagged.removed, []
        for before in here:
            gone = before.names - now.names
            forgotten = [(image, name) for name in gone]  # if it comes back, a person typed it
            self._library.db.executemany(
                "DELETE FROM written WHERE image = ? AND event = ?", forgotten
            )
            if now.companions >= before.companions:  # a missing sidecar is no answer
                ours = {keyword[-1] for keyword in before.tagged.kept}
                deleted = [(name,) for name in sorted(gone - ours)]
        if not (removed or deleted):
            return []

        earlier = here or self._stored("image = ? AND NOT missing", image)  # it may have moved
        answers = self._answers.read(self._library)
        (photo,) = photos_of(self._library, [image])
        removed = [k for k in removed if not any(k in each.tagged.removed for each in earlier)]
        # The user's own keyword is no concern of ours, unless it was imported as an answer.
        removed += [k for k in deleted if answers.event(k[-1]) in answers.of(photo).events]
        if not removed:
            return []
        statements = [Statement("not", photo, answers.event(k[-1])) for k in removed]

        # A keyword typed at the same time is an answer too, if it is an event or is filed as one.
        seen = {k[-1] for k in now.tagged.kept + removed}.union(*(each.names for each in earlier))
        parents = {keyword[:-1] for keyword in removed} - {()}
        for keyword in now.all:
            event = answers.event(keyword[-1])
            if keyword[-1] not in seen and (event in answers.events or keyword[:-1] in parents):
                statements.append(Statement("also", photo, event))
        return statements

    def _stored(self, condition: str, *values: object) -> list[Keywords]:
        query = f"SELECT keywords, record, companions FROM files WHERE {condition}"
        return [
            Keywords(
                msgspec.json.decode(keywords, type=list[Keyword]),
                msgspec.json.decode(tagged, type=Tagged),
                len(stamps.split(",")) if stamps else 0,
            )
            for keywords, tagged, stamps in self._library.db.execute(query, values)
        ]
