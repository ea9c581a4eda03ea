"""Which photos are copies of one another."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, nullcontext
from pathlib import Path

from eventrec.errors import reason
from eventrec.files import sha256
from eventrec.inference.cache import Cache
from eventrec.photos import decode
from eventrec.photos.find import LeftOut
from eventrec.photos.prefetch import prefetched
from eventrec.photos.sketches import SIDE, families, sketch
from eventrec.terminal import progress


def group_copies(paths: Sequence[Path], left_out: LeftOut, use_cache: bool) -> list[list[int]]:
    """The photos' places in groups, in order. A photo with no copy is a group of one."""
    sketches, digests = bytearray(), []
    with (
        closing(Cache(quiet=True)) if use_cache else nullcontext() as cache,
        progress("Looking for duplicates", len(paths)) as advance,
    ):
        for index, (digest, found) in enumerate(prefetched(lambda p: _read(p, cache), paths)):
            if isinstance(found, str):
                left_out.skip(paths[index], found)
            sketches += found if isinstance(found, bytes) else bytes(SIDE * SIDE)
            digests.append(digest or index)
            advance(1)
    by_bytes: dict[object, int] = {}  # blank photos are copies only if their files are
    groups = defaultdict(list)
    for index, family in enumerate(families(sketches)):
        groups[by_bytes.setdefault(digests[index], family)].append(index)
    return list(groups.values())


def _read(path: Path, cache: Cache | None) -> tuple[str, bytes | str]:
    """The file's digest and sketch; or no digest, and why."""
    try:
        digest = cache.digest(path) if cache else sha256(path)
        key = hashlib.sha256(f"{digest} sketch {SIDE} {decode.VERSION}".encode()).digest()
        found = cache.get(key) if cache else None
        if not found:
            found = sketch(decode.decode(path, 2 * SIDE))
            if cache:
                cache.put(key, found)
    except (OSError, decode.BrokenPhoto) as error:
        return "", reason(error)
    return digest, found
