"""Finding a photo's sidecars, and changing eventrec's keywords in one."""

import os
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from eventrec.files import atomic, open_regular
from eventrec.keywords.ledger import Ledger
from eventrec.photos.metadata.embedded import embedded
from eventrec.photos.metadata.fields import Keyword
from eventrec.photos.metadata.xmp import Packet

MAX_SIDECAR_BYTES = 10**8
Action = Literal["create", "update", "delete", "keep"]
# From the keywords that eventrec has given a photo to those that it should have.
Rule = Callable[[Sequence[Keyword]], list[Keyword]]


def sidecars_of(photo: Path, adobe: bool = False) -> list[Path]:
    """Those that exist under either name, since each program reads its own; else a new one."""
    names = [f"{photo}.", f"{photo.with_suffix('')}."]
    found = [next(filter(os.path.lexists, (f"{n}xmp", f"{n}XMP")), None) for n in names]
    return [Path(name) for name in dict.fromkeys(found) if name] or [Path(f"{names[adobe]}xmp")]


def edit(photo: Path, sidecar: Path, rule: Rule, dry_run: bool) -> tuple[Action, list[Keyword]]:
    """What was done, and the keywords that the photo has from eventrec afterwards."""
    exists = os.path.lexists(sidecar)
    ledger = Ledger(_read(sidecar) if exists else Packet.parse())
    keywords, packet = rule(ledger.keywords(photo.name)), ledger.packet
    if not ledger.set(photo.name, keywords, partial(embedded, photo)):
        return "keep", keywords
    if exists and not os.access(sidecar, os.W_OK):
        raise ValueError("it is read-only")
    if packet.blank and not dry_run:
        sidecar.unlink()
    elif not dry_run:
        with atomic(sidecar.resolve()) as written:
            written.write_bytes(bytes(packet))
            if exists:
                shutil.copymode(sidecar, written)
    return "delete" if packet.blank else "update" if exists else "create", keywords


def _read(sidecar: Path) -> Packet:
    if sidecar.stat().st_size > MAX_SIDECAR_BYTES:
        raise ValueError(f"over the limit of {MAX_SIDECAR_BYTES // 10**6} MB for a sidecar")
    with open_regular(sidecar) as file:
        return Packet.parse(file.read())
