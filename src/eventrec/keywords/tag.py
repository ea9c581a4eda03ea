"""`tag` and `untag`: from photos to their sidecar files."""

from __future__ import annotations

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from eventrec.errors import EventrecError, reason
from eventrec.files import NO_ROOM, StrPath, atomic, open_regular
from eventrec.keywords.ledger import Ledger
from eventrec.photos.find import LeftOut, find_photos, must_exist, no_photos
from eventrec.photos.label_file import read_labels
from eventrec.photos.metadata.embedded import embedded
from eventrec.photos.metadata.fields import Keyword
from eventrec.photos.metadata.xmp import Packet
from eventrec.terminal import progress
from eventrec.words.names import BACKGROUND

if TYPE_CHECKING:
    from eventrec.model.model import Model

MAX_SIDECAR_BYTES = 10**8
Action = Literal["create", "update", "delete", "keep"]


@dataclass(frozen=True)
class Change:
    action: Action
    photo: Path
    sidecar: Path
    keyword: str | None  # the photo's event afterwards


@dataclass
class Tagging:
    actions: Counter[Action] = field(default_factory=Counter)
    left_out: LeftOut = field(default_factory=LeftOut)


def tag(
    photos: StrPath | Iterable[StrPath],
    model: Model,
    *,
    parent: str | None = None,
    min_score: float | None = None,
    reject: bool = True,
    corrections: StrPath | None = None,
    adobe: bool = False,
    dry_run: bool = False,
    on_change: Callable[[Change], object] = lambda change: None,
) -> Tagging:
    """Put each photo's event in its sidecar, in place of what an earlier call put there.

    `parent` is the keyword to file events under. `corrections` is a label file that overrules
    the model. `adobe` names a new sidecar photo.xmp instead of photo.jpg.xmp.
    `min_score` and `reject` are as for `Model.predict`.
    """
    from eventrec.model.none import NOTHING_TEACHES_NONE, REMEDIES  # `untag` needs no torch

    if reject and not model.knows_none:
        raise EventrecError(
            f"{NOTHING_TEACHES_NONE}; {REMEDIES}, or add --no-reject to give every photo a keyword."
        )
    job, known = Tagging(), {}
    if corrections is not None:
        must_exist(Path(corrections))
        if not (entries := read_labels(Path(corrections), job.left_out)):
            raise no_photos(corrections, job.left_out)
        known = {os.path.realpath(entry.path): entry.label for entry in entries}

    def keywords() -> Iterator[tuple[Path, Keyword | None]]:
        paths = find_photos(photos, job.left_out)
        rows = model.stream(
            paths, job.left_out, reject=reject, min_score=min_score, title="Tagging"
        )
        for row in rows:
            label = known.get(os.path.realpath(row.path), row.label) if known else row.label
            if label in (None, BACKGROUND, model.background):
                label = None
            if row.error:
                continue
            if label is None:
                yield row.path, None
            else:
                yield row.path, (parent, label) if parent else (label,)

    return _apply(job, keywords(), adobe, dry_run, on_change)


def untag(
    photos: StrPath | Iterable[StrPath],
    *,
    dry_run: bool = False,
    on_change: Callable[[Change], object] = lambda change: None,
) -> Tagging:
    """Take out of the photos' sidecars what `tag` added, and nothing else."""
    job = Tagging()
    paths = find_photos(photos, job.left_out)

    def nothing() -> Iterator[tuple[Path, None]]:
        with progress("Removing keywords", len(paths)) as advance:
            for path in paths:
                yield path, None
                advance(1)

    return _apply(job, nothing(), False, dry_run, on_change)


def _apply(
    job: Tagging,
    keywords: Iterable[tuple[Path, Keyword | None]],
    adobe: bool,
    dry_run: bool,
    on_change: Callable[[Change], object],
) -> Tagging:
    for photo, keyword in keywords:
        for sidecar in _sidecars(photo, adobe):
            try:
                action = _edit(photo, sidecar, keyword, dry_run)
            except (OSError, ValueError) as error:
                if getattr(error, "errno", None) in NO_ROOM:  # and so for every other sidecar
                    raise
                job.left_out.skip(sidecar, reason(error))
                continue
            job.actions[action] += 1
            if action != "keep":
                on_change(Change(action, photo, sidecar, keyword[-1] if keyword else None))
    return job


def _sidecars(photo: Path, adobe: bool) -> list[Path]:
    """Those that exist under either name, since each program reads its own; else a new one."""
    names = [f"{photo}.", f"{photo.with_suffix('')}."]
    found = [next(filter(os.path.lexists, (f"{n}xmp", f"{n}XMP")), None) for n in names]
    return [Path(name) for name in dict.fromkeys(found) if name] or [Path(f"{names[adobe]}xmp")]


def _edit(photo: Path, sidecar: Path, keyword: Keyword | None, dry_run: bool) -> Action:
    if exists := os.path.lexists(sidecar):
        if sidecar.stat().st_size > MAX_SIDECAR_BYTES:
            raise ValueError(f"over the limit of {MAX_SIDECAR_BYTES // 10**6} MB for a sidecar")
        with open_regular(sidecar) as file:
            packet = Packet.parse(file.read())
    elif keyword:
        packet = Packet.parse()
    else:
        return "keep"
    if not Ledger(packet).set(photo.name, keyword, partial(embedded, photo)):
        return "keep"
    if exists and not os.access(sidecar, os.W_OK):
        raise ValueError("it is read-only")
    if packet.blank and not dry_run:
        sidecar.unlink()
    elif not dry_run:
        with atomic(sidecar.resolve()) as written:
            written.write_bytes(bytes(packet))
            if exists:
                shutil.copymode(sidecar, written)
    return "delete" if packet.blank else "update" if exists else "create"
