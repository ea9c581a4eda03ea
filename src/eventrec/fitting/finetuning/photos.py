"""The photos that a network is fine-tuned on."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Self

from eventrec.errors import reason
from eventrec.photos import decode
from eventrec.photos.find import LeftOut
from eventrec.photos.label_file import Entry
from eventrec.photos.prefetch import prefetched
from eventrec.terminal import progress


@dataclass
class TrainingPhotos:
    paths: list[Path]
    labels: list[str]
    digests: list[str]

    @classmethod
    def read(
        cls, entries: Sequence[Entry], digest: Callable[[Path], str], left_out: LeftOut
    ) -> Self:
        """Broken photos are found first, so that every process draws from the same list."""

        def check(entry: Entry) -> str | Exception:
            try:
                decode.decode(entry.path, 32)
                return digest(entry.path)
            except (OSError, decode.BrokenPhoto) as error:
                return error

        photos = cls([], [], [])
        with progress("Checking photos", len(entries)) as advance:
            for entry, result in zip(entries, prefetched(check, entries), strict=True):
                if isinstance(result, Exception):
                    left_out.skip(entry.path, reason(result))
                else:
                    photos.paths.append(entry.path)
                    photos.labels.append(str(entry.label))
                    photos.digests.append(result)
                advance(1)
        return photos

    def without(self, share: float, seed: int) -> Self:
        """Less that share of each class: at least one photo, if that leaves the class two."""
        by_class: dict[str, set[str]] = {}
        for label, digest in zip(self.labels, self.digests, strict=True):
            by_class.setdefault(label, set()).add(digest)
        draw, held_out = random.Random(seed), set()
        for own in by_class.values():
            if share and len(own) > 2:
                held_out.update(draw.sample(sorted(own), max(1, round(share * len(own)))))
        kept = [digest not in held_out for digest in self.digests]
        return type(self)(
            list(compress(self.paths, kept)),
            list(compress(self.labels, kept)),
            list(compress(self.digests, kept)),
        )
