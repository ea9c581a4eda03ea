"""Putting one photo's keywords in each place where they belong, and counting the changes."""

import errno
import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from eventrec.errors import reason
from eventrec.files import NO_ROOM
from eventrec.keywords.embedding import Embedder, can_embed
from eventrec.keywords.inherited import all_that_is_copied
from eventrec.keywords.naming import Folder, is_owner, name_to_create, photo_named_by
from eventrec.keywords.programs import Naming, Program
from eventrec.keywords.sidecars import Action, Rule, Sidecar, create
from eventrec.library.catalogue import Tagged
from eventrec.library.survey import Found
from eventrec.photos.find import LeftOut
from eventrec.photos.metadata.embedded import read_blocks
from eventrec.photos.metadata.fields import FIELDS, Keyword

REMEMBERED = 256


@dataclass(frozen=True)
class Change:
    action: Action
    photo: Path
    sidecar: Path  # the photo itself, if the action is "embed"
    keywords: Sequence[str]  # the photo's events afterwards

    @property
    def keyword(self) -> str | None:
        return ", ".join(self.keywords) or None


@dataclass
class Tagging:
    actions: Counter[Action] = field(default_factory=Counter)  # "keep" counts photos, others files
    left_out: LeftOut = field(default_factory=LeftOut)
    outdated_inside: int = 0  # photos that still have embedded keywords that they shouldn't
    advice: str = ""  # what to do next in the chosen catalogue


@dataclass
class Writer:
    job: Tagging
    dry_run: bool
    on_change: Callable[[Change], object]
    embedder: Embedder | None
    program: Program | None = None
    naming: Naming | None = None

    def __post_init__(self) -> None:
        self._folder = lru_cache(maxsize=256)(Folder)
        self._made: dict[Hashable, bytes] = {}  # recent new sidecars

    @property
    def choices(self) -> str:
        """Where keywords go, as text. It is empty for the defaults, which any place satisfies."""
        parts = (self.program and self.program.title, self.naming, self.embedder and "embedded")
        return ", ".join(part for part in parts if part)

    def embeds(self, photo: Path) -> bool:
        return self.embedder is not None and can_embed(photo)

    def has_rival(self, file: Found) -> bool:
        """Whether another photo, perhaps a new one, has a claim to this one's photo.xmp."""
        if all(name.startswith(file.name) for name in file.companions):
            return False
        return self._folder(file.parent).names_for(file.name).contested

    def write(self, photo: Path, rule: Rule, tagged: Tagged) -> list[Keyword] | None:
        """Gives the keywords that the photo now has, or None if one of its files was skipped."""
        skipped, changes = len(self.job.left_out.skipped), self.job.actions.total()
        own, of_others, new = self._sidecars(photo)
        for sidecar in own:
            sidecar.adopt(photo, [k for k in tagged.embedded if k[-1] in tagged.ours_alone])
        recorded = [keyword for each in own for keyword in each.ledger.keywords(photo.name)]
        keywords = rule(list(dict.fromkeys([*tagged.kept, *recorded])))
        if self.embeds(photo):
            self._embed(photo, keywords)
        elif new and keywords and own:
            own.append(Sidecar(new, exists=False))
        elif new and keywords and set(keywords) != set(tagged.embedded):
            self._create(photo, keywords, new)
        if keywords and own:
            self._give(photo, keywords, own)
        for sidecar in of_others if keywords else own + of_others:
            with self._skipping(sidecar.path):
                sidecar.take_out(photo.name)
                self._report(sidecar.save(photo, self.dry_run), photo, sidecar.path, ())
        if skipped != len(self.job.left_out.skipped):
            return None
        self.job.actions["keep"] += changes == self.job.actions.total()
        return keywords

    def clear(self, path: Path) -> None:
        """Take every photo's keywords out of a sidecar, whether or not the photos are there."""
        with self._skipping(path):
            sidecar = Sidecar(path, exists=True)
            photos = list(dict.fromkeys(entry.photo for entry in sidecar.ledger.added))
            for name in photos:
                sidecar.take_out(name)
            if photos:
                photo = photo_named_by(path, photos[0])
                self._report(sidecar.save(photo, self.dry_run), photo, path, ())

    def _sidecars(self, photo: Path) -> tuple[list[Sidecar], list[Sidecar], Path | None]:
        """The photo's, those that only have a fitting name, and one to create if it needs one."""
        folder, name = os.path.split(photo)
        names = self._folder(folder).names_for(name)
        existing = [each for each in names.all if os.path.lexists(os.path.join(folder, each))]
        own: list[Sidecar] = []
        of_others: list[Sidecar] = []
        for each in existing:
            with self._skipping(path := photo.with_name(each)):
                sidecar = Sidecar(path, exists=True)
                (own if is_owner(photo, names, each, sidecar.packet) else of_others).append(sidecar)
        taken = [sidecar.path.name for sidecar in of_others]
        new = name_to_create(names, [n for n in existing if n not in taken], taken, self.naming)
        return own, of_others, photo.with_name(new) if new else None

    def _create(self, photo: Path, keywords: list[Keyword], path: Path) -> None:
        """A photo's first sidecar. A camera's photos of one event often get the very same."""
        with self._skipping(path):
            blocks = read_blocks(photo)
            key = (photo.suffix, *keywords, all_that_is_copied(blocks))
            if key not in self._made:
                if len(self._made) == REMEMBERED:
                    self._made.clear()
                sidecar = Sidecar(path, exists=False)
                sidecar.give(photo, keywords, blocks, [], self.program)
                self._made[key] = bytes(sidecar.packet)
            if not self.dry_run:
                create(path, self._made[key], photo)
            self._report("create", photo, path, keywords)

    def _give(self, photo: Path, keywords: list[Keyword], sidecars: list[Sidecar]) -> None:
        with self._skipping(photo):
            blocks = read_blocks(photo)
            for sidecar in sidecars:
                others = [other.packet for other in sidecars if other is not sidecar]
                with self._skipping(sidecar.path):
                    sidecar.give(photo, keywords, blocks, others, self.program)
                    self._report(sidecar.save(photo, self.dry_run), photo, sidecar.path, keywords)

    def _embed(self, photo: Path, keywords: list[Keyword]) -> None:
        assert self.embedder is not None
        with self._skipping(photo):
            action, _ = self.embedder.edit(photo, lambda _: keywords, self.dry_run, FIELDS)
            self._report("keep" if action == "keep" else "embed", photo, photo, keywords)

    def _report(self, action: Action, photo: Path, file: Path, keywords: Sequence[Keyword]) -> None:
        if action != "keep":
            self.job.actions[action] += 1
            self.on_change(Change(action, photo, file, [keyword[-1] for keyword in keywords]))

    @contextmanager
    def _skipping(self, file: Path) -> Iterator[None]:
        """A full disk stops the job. A read-only mount may be just one part of the archive."""
        try:
            yield
        except (OSError, ValueError) as error:
            code = getattr(error, "errno", None)
            if code == errno.EPIPE or (code in NO_ROOM and code != errno.EROFS):
                raise
            is_new = file not in self.job.left_out.skipped
            self.job.left_out.protected += is_new and code == errno.EROFS
            self.job.left_out.skip(file, reason(error))
