"""Changes eventrec's keywords inside a photo: it writes a copy, checks it, and swaps it in."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from eventrec.files import atomic, copy_attributes, file_stamp, refuse_read_only
from eventrec.keywords.embedding import jpeg
from eventrec.keywords.embedding.blocks import read_blocks, write_blocks
from eventrec.keywords.embedding.editing import edited, set_keywords
from eventrec.keywords.embedding.exiftool import ExifTool, find_exiftool
from eventrec.keywords.sidecars import Action, Rule
from eventrec.photos.identity import image_digest
from eventrec.photos.metadata import embedded
from eventrec.photos.metadata.fields import FIELDS, Keyword
from eventrec.photos.metadata.read import read_inside
from eventrec.photos.metadata.record import ADDED
from eventrec.photos.metadata.xmp import Packet

_JPEG, _HEIF = (".jpg", ".jpeg", ".jpe", ".jfif"), (".heic", ".heif", ".hif")
_SUFFIXES = (*_JPEG, *_HEIF, ".tif", ".tiff", ".png", ".dng")


def can_embed(photo: Path) -> bool:
    """Replacing a hard-linked file would part it from its other names."""
    if photo.suffix.lower() not in _SUFFIXES:
        return False
    try:
        return photo.stat().st_nlink <= 1
    except OSError:
        return True  # `Embedder.edit` says what is wrong with it


class Embedder:
    """A context manager for one thread. ExifTool starts when the first photo needs it."""

    def __init__(self, keep_times: bool = False):
        self.keep_times = keep_times
        self._program = find_exiftool()
        self._exiftool: ExifTool | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._exiftool:
            self._exiftool.close()

    def edit(
        self, photo: Path, rule: Rule, dry_run: bool, fields: Sequence[str] = FIELDS
    ) -> tuple[Action, list[Keyword]]:
        """What was done, and the keywords that the photo has from eventrec afterwards.

        After an OSError or a ValueError, the photo is as it was.
        """
        photo = Path(os.path.realpath(photo))  # a link stays a link
        stamp = file_stamp(photo)
        inside = embedded.read_blocks(photo)
        packet = inside.packets[0] if inside.packets else Packet.parse()
        # That reader passes over damage, so it can only show that there is nothing to do.
        changed, keywords = set_keywords(packet, inside.iptc_keywords, rule, fields)
        if not changed:
            return "keep", keywords
        refuse_read_only(photo)
        try:
            return self._rewrite(photo, stamp, inside, rule, dry_run, fields)
        except ChildProcessError:  # it may have died before this photo, so try a new one
            return self._rewrite(photo, stamp, inside, rule, dry_run, fields)

    def _rewrite(
        self,
        photo: Path,
        stamp: str,
        inside: embedded.Blocks,
        rule: Rule,
        dry_run: bool,
        fields: Sequence[str],
    ) -> tuple[Action, list[Keyword]]:
        if not (self._exiftool and self._exiftool.running):
            self._exiftool = ExifTool(self._program)
        # Without a suffix, ExifTool goes by the contents. Our own readers know a raw file by it.
        source = self._exiftool.folder / "source"
        copy = self._exiftool.folder / f"copy{photo.suffix}"
        try:
            shutil.copyfile(photo, source)
            _check_extended_xmp(jpeg.hide_extended_xmp(source))
            old = read_blocks(self._exiftool, source)
            new, keywords = edited(old, inside, rule, fields)
            if new == old:
                return "keep", keywords
            if not dry_run:
                write_blocks(self._exiftool, source, old, new, copy)
                jpeg.show_extended_xmp(copy)
                jpeg.repoint_pictures(source, copy)
                _check_copy(photo, copy, new.xmp)
                self._replace(photo, copy, stamp)
            return "update", keywords
        finally:
            for scratch in (source, copy):
                with suppress(OSError):
                    scratch.unlink()

    def _replace(self, photo: Path, copy: Path, stamp: str) -> None:
        status = photo.stat()
        with atomic(photo) as written:
            written.touch(0o600)  # the photo may be private
            with copy.open("rb") as checked, written.open("wb") as file:
                shutil.copyfileobj(checked, file)
            copy_attributes(photo, written)
            if self.keep_times:
                os.utime(written, ns=(status.st_atime_ns, status.st_mtime_ns))
            with written.open("rb+") as synced:  # this is slow, so it comes before the last check
                os.fsync(synced.fileno())
            if file_stamp(photo) != stamp:
                raise ValueError("another program changed it meanwhile")


def _check_extended_xmp(text: bytes) -> None:
    """A field may be in only one of a JPEG's two packets, and we edit the main one."""
    if any(f"<{field}".encode() in text for field in (*FIELDS, ADDED)):
        raise ValueError("its keywords are in extended XMP, which eventrec doesn't edit")


def _check_copy(photo: Path, copy: Path, xmp: bytes) -> None:
    """The library must know the copy as the same photo, and find the new record in it."""
    if image_digest(copy) != image_digest(photo):
        raise ValueError("its image data is damaged, or would not stay the same")
    before, after = read_inside(photo), read_inside(copy)
    if (before.orientation, before.capture) != (after.orientation, after.capture):
        raise ValueError("its orientation or capture details would not stay the same")
    found = [
        entry for packet in embedded.read_blocks(copy).packets for entry in packet.values(ADDED)
    ]
    if found != (Packet.parse(xmp).values(ADDED) if xmp else []):
        raise ValueError("the keywords could not be read back from a copy of it")
