"""Turning a set of photos into vectors on disk, fitting the encoders first where they need it."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from eventrec.errors import EventrecError
from eventrec.files import fingerprint
from eventrec.fitting.encoders import fit_encoders
from eventrec.inference.cache import scratch_cache
from eventrec.model.pipeline import Pipeline
from eventrec.model.rows import FileRows
from eventrec.model.stream import LoadedStream
from eventrec.photos.find import LeftOut
from eventrec.recipes.tuned import Tuned


@dataclass(frozen=True)
class EncodedSet:
    pipeline: Pipeline  # with the encoders that made the rows
    rows: FileRows
    indices: list[int]  # of the photos that could be read
    fingerprints: list[int]

    def unseen_rows(self, streams: Iterable[LoadedStream]) -> frozenset[int]:
        """Those that these streams' networks weren't fine-tuned on; none if all are frozen."""
        networks = [stream.backbone.component for stream in streams]
        seen = {mark for n in networks if isinstance(n, Tuned) for mark in n.fingerprints.tolist()}
        marks = enumerate(self.fingerprints if seen else ())
        return frozenset(row for row, mark in marks if mark not in seen)


@contextmanager
def encode_all(
    pipeline: Pipeline, paths: Sequence[Path], title: str, left_out: LeftOut, seed: int = 0
) -> Iterator[EncodedSet]:
    """Encoders that are not fitted yet are fitted on these photos, with this seed."""
    with ExitStack() as stack:
        cache = stack.enter_context(pipeline.cache())
        # Beside the cache where it can be, since the system's temporary folder is often in memory.
        folder = cache.folder if cache and cache.writable else None
        rows = FileRows(stack.enter_context(tempfile.TemporaryFile(dir=folder)))
        scratch = None
        if pipeline.needs_fitting and not cache:  # so that the sampled photos need no second pass
            scratch = stack.enter_context(scratch_cache())
        extractor = pipeline.extractor(cache or scratch)
        pipeline = fit_encoders(pipeline, extractor, paths, seed)
        if scratch:
            scratch.stop_adding()
        indices, fingerprints = [], []
        for photo in pipeline.encode_with(extractor, paths, title):
            if photo.vector is None:
                left_out.skip(paths[photo.index], str(photo.error))
            else:
                rows.append(photo.vector, photo.widths)
                indices.append(photo.index)
                fingerprints.append(fingerprint(photo.digest))
        if not indices:
            raise EventrecError(f"None of the {len(paths):,} photos can be read.")
        yield EncodedSet(pipeline, rows, indices, fingerprints)
