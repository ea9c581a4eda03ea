"""The vectors of the library's photos: those that it has, and the others from the networks."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from eventrec.errors import UsageError
from eventrec.files import file_stamp
from eventrec.inference.cache import Cache
from eventrec.inference.extractor import Extractor
from eventrec.library.locating import locate
from eventrec.library.store import Library
from eventrec.model.pipeline import Pipeline
from eventrec.photos.find import LeftOut
from eventrec.terminal import progress

BLOCK = 4096  # vectors read at once
MAX_WIDTH = 8192  # wider vectors are left to the cache, which has a limit
SAVED_TOGETHER = 64


class Block(NamedTuple):
    photos: list[int]
    vectors: Tensor  # (len(photos), D)


class Vectors:
    """One pipeline's. The library keeps them only if they don't depend on any fit."""

    def __init__(
        self, library: Library, pipeline: Pipeline, cache: Cache | None, left_out: LeftOut
    ):
        refuse_unfitted(pipeline)
        pipeline = _in_the_librarys_precision(library, pipeline)
        self._library, self.pipeline, self.cache = library, pipeline, cache
        self._left_out = left_out
        self._key = pipeline.lasting_key()
        self._space: int | None = None
        self.widths: Sequence[int] = ()  # known once there is a vector
        self.network_runs = 0
        self.computes = True  # whether `of` runs the networks for the vectors that are lacking

    @property
    def lasting(self) -> bool:
        """Whether they are of a kind that the library keeps."""
        return self._key is not None and sum(self.widths) <= MAX_WIDTH

    @property
    def keeps(self) -> bool:
        """Whether a vector that is computed will be stored."""
        return self.lasting and self._library.writable

    @property
    def space(self) -> int | None:
        """The number that the vectors are stored under."""
        if self._space is None:
            query = "SELECT id, widths FROM spaces WHERE key = ?"
            if row := self._library.db.execute(query, [self._key]).fetchone():
                self._space, self.widths = row[0], json.loads(row[1])
        return self._space

    def images_done(self) -> set[int]:
        """The images whose photo has a stored vector."""
        query = "SELECT id FROM images JOIN vectors USING (photo) WHERE space = ?"
        return {image for (image,) in self._library.db.execute(query, [self.space])}

    def lacking(self, photos: Sequence[int]) -> list[int]:
        query = (
            "SELECT value FROM json_each(?) "
            "WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE space = ? AND photo = value)"
        )
        return [p for (p,) in self._library.db.execute(query, (json.dumps(photos), self.space))]

    def stored(self, photos: Sequence[int]) -> Iterator[Block]:
        query = (
            "SELECT photo, data FROM json_each(?) CROSS JOIN vectors ON space = ? AND photo = value"
        )
        for start in range(0, len(photos), BLOCK):
            wanted = json.dumps(photos[start : start + BLOCK])
            if rows := self._library.db.execute(query, (wanted, self.space)).fetchall():
                data = bytearray().join(row[1] for row in rows)
                vectors = torch.frombuffer(data, dtype=torch.float32).view(len(rows), -1)
                yield Block([row[0] for row in rows], vectors)

    def of(
        self, photos: Sequence[int], title: str, paths: Mapping[int, Path] | None = None
    ) -> Iterator[Block]:
        """In any order, and without the photos that can't be found or read.

        `paths` has the names that the user knows the photos by, for messages.
        """
        lacking = set(self.lacking(photos))
        yield from self.stored([photo for photo in photos if photo not in lacking])
        if lacking and self.computes:
            with progress(title, len(lacking)) as advance:
                for block in self.compute(sorted(lacking), paths):
                    advance(len(block.photos))
                    yield block

    def matrix(self, photos: Sequence[int], title: str) -> Block:
        blocks = list(self.of(photos, title))
        parts = [block.vectors for block in blocks] or [torch.empty(0, sum(self.widths))]
        return Block([photo for block in blocks for photo in block.photos], torch.cat(parts))

    def compute(
        self, photos: Sequence[int], paths: Mapping[int, Path] | None = None
    ) -> Iterator[Block]:
        files = {}
        for photo in photos:
            if path := (paths or {}).get(photo) or locate(self._library, photo):
                files[photo] = path, _stamp(path)
        if not files:
            return
        order, found = list(files), {}
        runs_before = self._extractor.network_runs
        for encoded in self.pipeline.vectors(self._extractor, [path for path, _ in files.values()]):
            path, stamp = files[order[encoded.index]]
            if encoded.vector is None:
                self._left_out.skip(path, str(encoded.error))
            elif _stamp(path) != stamp:
                self._left_out.skip(path, "it changed while it was read")
            else:
                found[order[encoded.index]], self.widths = encoded.vector, encoded.widths
            if found and (len(found) == SAVED_TOGETHER or encoded.index == len(order) - 1):
                yield self.save(Block(list(found), torch.stack(list(found.values()))))
                found = {}
        self.network_runs += self._extractor.network_runs - runs_before

    @cached_property
    def _extractor(self) -> Extractor:
        extractor = self.pipeline.extractor(self.cache)
        extractor.hashes_raw_files = not self.keeps  # a scan has read all of each once already
        return extractor

    def save(self, block: Block) -> Block:
        if self.keeps:
            with self._library.transaction() as db:
                about = (self._key, json.dumps(list(self.widths)))
                db.execute("INSERT OR IGNORE INTO spaces (key, widths) VALUES (?, ?)", about)
                rows = zip(block.photos, block.vectors.numpy(), strict=True)
                db.executemany(
                    "INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)",
                    [(self.space, photo, vector.tobytes()) for photo, vector in rows],
                )
        return block


def _in_the_librarys_precision(library: Library, pipeline: Pipeline) -> Pipeline:
    """A library that was scanned in floating point stays so, unless int8 is asked for by name."""

    def stored(key: str | None) -> int:
        query = "SELECT count(*) FROM vectors WHERE space = (SELECT id FROM spaces WHERE key = ?)"
        return int(library.db.execute(query, [key]).fetchone()[0])

    hardware = pipeline.hardware
    if hardware.precision == "int8" and hardware.auto and (key := pipeline.lasting_key()):
        other = pipeline.in_floating_point()
        if (floats := stored(other.lasting_key())) and floats >= stored(key):
            return other
    return pipeline


def refuse_unfitted(pipeline: Pipeline) -> None:
    if pipeline.needs_fitting:
        raise UsageError("This recipe's encoder needs fitting; use `eventrec run`, then --model.")


def _stamp(path: Path) -> str | None:
    try:
        return file_stamp(path)
    except OSError:
        return None


@contextmanager
def vectors_of(library: Library, pipeline: Pipeline, left_out: LeftOut) -> Iterator[Vectors]:
    with pipeline.cache() as cache:
        yield Vectors(library, pipeline, cache, left_out)
