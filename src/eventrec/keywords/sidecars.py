"""Changing eventrec's keywords in one sidecar."""

import os
import stat
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from eventrec.files import (
    atomic,
    copy_attributes,
    open_regular,
    refuse_read_only,
    set_owner_and_mode,
)
from eventrec.keywords.ledger import Ledger
from eventrec.keywords.mirror import Mirror
from eventrec.keywords.programs import Program
from eventrec.photos.metadata.copies import COPIED
from eventrec.photos.metadata.embedded import Blocks, read_blocks
from eventrec.photos.metadata.fields import FIELDS, FLAT, Keyword
from eventrec.photos.metadata.record import UNSEEN, recorded_name, suffix
from eventrec.photos.metadata.xmp import Packet

MAX_SIDECAR_BYTES = 10**8
Action = Literal["create", "update", "delete", "embed", "keep"]
# From the keywords that eventrec has given a photo to those that it should have.
Rule = Callable[[Sequence[Keyword]], list[Keyword]]


class Sidecar:
    """It is changed in memory, and then saved. One that doesn't exist yet starts empty."""

    def __init__(self, path: Path, exists: bool):
        self.path, self._exists = path, exists
        self.packet = Packet.parse(_read(path)) if exists else Packet.parse()
        self.ledger, self._mirror = Ledger(self.packet), Mirror(self.packet)
        self._is_ours = self._mirror.is_active
        # Then deleting it loses nothing, and hides nothing.
        self._is_disposable = not exists or (
            self._is_ours and self._mirror.is_untouched() and self.ledger.is_untouched()
        )
        self._changed = False

    def give(
        self,
        photo: Path,
        keywords: Sequence[Keyword],
        blocks: Blocks,
        others: Sequence[Packet],
        program: Program | None,
    ) -> None:
        """Make these the photo's keywords. `blocks` are inside it, and `others` are beside it."""
        inside = [blocks, *self._blocks_of_sharers(photo)]
        packets = [*others, *(packet for each in inside for packet in each.packets)]
        flat = [name for each in inside for name in each.flat_keywords]

        def elsewhere() -> tuple[list[Packet], list[str]]:
            return packets, flat

        fields = self._fields(photo, packets, program)
        earlier = (entry.photo for entry in self.ledger.of(photo.name) if entry.photo)
        name = next(earlier, recorded_name(photo.name))
        self._changed |= self.ledger.follow(elsewhere)
        before = self.packet.values(FLAT)
        self._changed |= self.ledger.set(name, keywords, elsewhere, fields)
        self._note_unseen(added=not set(self.packet.values(FLAT)).issubset(before))
        if self._is_ours and self.ledger.added:
            self._changed |= self._mirror.follow(name, blocks, others)
        if program and program.ordered:
            self._changed |= self.packet.make_ordered(FLAT)

    def adopt(self, photo: Path, embedded: Sequence[Keyword]) -> None:
        self._changed |= self.ledger.adopt(recorded_name(photo.name), embedded)

    def take_out(self, photo: str) -> None:
        """Remove the keywords that were added for the photo of this name."""
        if self.ledger.of(photo):
            # A sidecar that stays would hide the photo's metadata without its copies.
            keep = self._is_ours and not self._is_disposable
            self._changed |= self.ledger.set(photo, [], lambda: ([], []), keep_copies=keep)

    def save(self, photo: Path, dry_run: bool) -> Action:
        if not self._changed:
            return "keep"
        if self._exists:
            refuse_read_only(self.path)
        if not self.ledger.added:
            self.packet.drop(COPIED)
            self.packet.drop(UNSEEN)
            if self._is_disposable or self.packet.blank:
                if not dry_run:
                    self.path.unlink()
                return "delete"
        if not dry_run and self._exists:
            with atomic(self.path.resolve()) as written:
                written.write_bytes(bytes(self.packet))
                copy_attributes(self.path, written)
        elif not dry_run:
            create(self.path, bytes(self.packet), photo)
        return "update" if self._exists else "create"

    def _note_unseen(self, added: bool) -> None:
        """darktable has seen the keywords once it has saved an edit and kept them."""
        state, noted = self.ledger.darktables_state(), self.packet.values(UNSEEN)
        wanted = [state] if state and (added or noted == [state]) else []
        if wanted != noted:
            self.packet.drop(UNSEEN)
            for value in wanted:
                self.packet.add(UNSEEN, value)
            self._changed = True

    def _fields(self, photo: Path, elsewhere: list[Packet], program: Program | None) -> list[str]:
        """The program's, or else those of the last time. Any that is in use could hide the rest."""
        recorded = {entry.field for entry in self.ledger.of(photo.name)}
        chosen = {*recorded, *(program.fields if program else recorded or FIELDS), FLAT}
        packets = (self.packet, *elsewhere)
        return [f for f in FIELDS if f in chosen or any(packet.has(f) for packet in packets)]

    def _blocks_of_sharers(self, photo: Path) -> list[Blocks]:
        """Of the other files that have keywords here: a JPEG's raw file, or the reverse."""
        suffixes = {os.path.splitext(entry.photo)[1] for entry in self.ledger.added}
        others = (photo.with_suffix(s) for s in suffixes if s and s.lower() != suffix(photo.name))
        return [read_blocks(other) for other in sorted(others) if other.is_file()]


def create(sidecar: Path, contents: bytes, photo: Path) -> None:
    """It repeats the photo's metadata, so it gets the same owner and readers."""
    status = photo.stat()
    # If the power fails, it may be left empty, and then it is written again.
    with atomic(sidecar, sync=False) as written:
        written.write_bytes(contents)
        set_owner_and_mode(written, status, status.st_mode & 0o666 | stat.S_IWUSR)


def _read(sidecar: Path) -> bytes:
    with open_regular(sidecar) as file:
        if os.fstat(file.fileno()).st_size > MAX_SIDECAR_BYTES:
            raise ValueError(f"over the limit of {MAX_SIDECAR_BYTES // 10**6} MB for a sidecar")
        return file.read()
