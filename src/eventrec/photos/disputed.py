"""Photos that a labelled set holds under two labels."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from eventrec.errors import listed
from eventrec.photos.decode import BrokenPhoto, decode
from eventrec.photos.identity import image_digest, opening_digest
from eventrec.photos.label_file import Entry
from eventrec.photos.left_out import LeftOut
from eventrec.photos.prefetch import prefetched
from eventrec.terminal import log


def without_disputed(entries: Sequence[Entry], left_out: LeftOut) -> list[Entry]:
    """Leaves out every copy of such a photo, and names them. Either label might be the wrong one.

    Copies have the same image data, though their metadata may differ.
    """
    groups = [[entry for entry in entries if entry.label]]
    for digest in (opening_digest, image_digest):  # the first spares reading most files whole
        groups = _in_dispute([entry for group in groups for entry in group], digest)
    groups = [group for group in groups if _is_photo(group[0].path)]
    disputed = {entry.path for group in groups for entry in group}
    for group in groups:
        if not left_out.disputed.issuperset(entry.path for entry in group):
            copies = listed(f"{entry.path} ({entry.label})" for entry in group)
            log.warning("Leaving out a photo that has different labels: %s.", copies)
    left_out.disputed |= disputed
    return [entry for entry in entries if entry.path not in disputed]


def _in_dispute(entries: list[Entry], digest: Callable[[Path], str]) -> list[list[Entry]]:
    """The groups of entries that have one digest and several labels."""

    def read(entry: Entry) -> str | None:
        try:
            return digest(entry.path)
        except OSError:  # it is reported when it is used
            return None

    groups = defaultdict(list)
    for entry, found in zip(entries, prefetched(read, entries), strict=True):
        if found:
            groups[found].append(entry)
    return [group for group in groups.values() if len({entry.label for entry in group}) > 1]


def _is_photo(path: Path) -> bool:
    """Empty or broken files are alike too, but those are skipped for what they are."""
    try:
        decode(path, 64)
    except BrokenPhoto:
        return False
    return True
