"""Finding the photos that are most like a photo or a sentence."""

import os
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Unpack

import torch
from torch import Tensor

from eventrec.errors import EventrecError, UsageError
from eventrec.files import StrPath
from eventrec.fitting.extract import pipeline_of
from eventrec.inference.options import RunKeywords, RunOptions
from eventrec.inference.text import embed, keep_text_encoder, text_encoder
from eventrec.library.images import photo_with
from eventrec.library.index import VectorIndex
from eventrec.library.locating import SPARE, needed_photos, on_disk
from eventrec.library.store import library_path, opened
from eventrec.library.vectors import refuse_unfitted, vectors_of
from eventrec.model.model import Model
from eventrec.model.pipeline import Pipeline
from eventrec.photos.find import LeftOut, find_photos, is_photo, must_exist
from eventrec.photos.identity import image_digest
from eventrec.recipes.components import matches_text
from eventrec.recipes.recipe import Recipe

BLOCK = 256  # photos searched at once


class Match(NamedTuple):
    path: Path
    score: float  # the cosine with the query


def similar(
    query: StrPath,
    photos: StrPath | Iterable[StrPath] | None = None,
    using: Model | Recipe | StrPath = "default",
    *,
    top: int = 20,
    library: StrPath | None = None,
    left_out: LeftOut | None = None,
    **options: Unpack[RunKeywords],
) -> list[Match]:
    """The photos most like a photo or a sentence, best first. A photo doesn't match itself.

    Without `photos`, the library is searched.
    """
    example, left_out = _example(query, top), left_out or LeftOut()
    if photos is None:
        return LibrarySearch(using, library=library, left_out=left_out, **options).find(query, top)

    paths = find_photos(photos, left_out)
    pipeline = pipeline_of(using, RunOptions(**options))
    refuse_unfitted(pipeline)
    parts = query_parts(pipeline, example or str(query))
    scores = torch.full((len(paths),), -torch.inf)  # which an unreadable photo keeps
    encoded = pipeline.encode(paths, "Searching")
    while block := list(islice(encoded, BLOCK)):
        found, widths = {}, block[0].widths
        for photo in block:
            if photo.vector is None:
                left_out.skip(paths[photo.index], str(photo.error))
            else:
                found[photo.index], widths = photo.vector, photo.widths
        if found:
            wanted = weighted_query(parts, widths, pipeline.recipe.weights)
            scores[list(found)] = torch.stack(list(found.values())) @ wanted
    best = scores.argsort(descending=True, stable=True)[: top + 1].tolist()
    matches = [Match(paths[n], float(scores[n])) for n in best if scores[n].isfinite()]
    return [match for match in matches if not (example and match.path.samefile(example))][:top]


class LibrarySearch:
    """Holds the library's vectors in memory, as they are when it is made, for many searches."""

    def __init__(
        self,
        using: Model | Recipe | StrPath = "default",
        *,
        library: StrPath | None = None,
        left_out: LeftOut | None = None,
        **options: Unpack[RunKeywords],
    ):
        self._file, self._index = library_path(library), VectorIndex()
        with opened(self._file, "read") as store:
            photos = needed_photos(store)
            pipeline = pipeline_of(using, RunOptions(**options))
            with vectors_of(store, pipeline, left_out or LeftOut()) as vectors:
                self._pipeline = vectors.pipeline
                keep_text_encoders(self._pipeline)
                for block in vectors.of(photos, "Photos with no vector yet"):
                    self._index.add(*block)
                self._widths = vectors.widths

    def find(self, query: StrPath, top: int = 20) -> list[Match]:
        """As `similar`. The text model stays loaded for the next sentence."""
        pipeline, example = self._pipeline, _example(query, top)
        if not len(self._index):
            return []
        parts = query_parts(pipeline, example or str(query))
        ranked = self._index.nearest(
            weighted_query(parts, self._widths, pipeline.recipe.weights), top + SPARE
        )
        with opened(self._file, "read") as store:
            itself = photo_with(store, image_digest(example)) if example else None
            others = ((photo, score) for photo, score in ranked if photo != itself)
            return [Match(*found) for found in on_disk(store, others, top)]


def keep_text_encoders(pipeline: Pipeline) -> None:
    for backbone in pipeline.backbones:
        keep_text_encoder(backbone)


def load_text_encoders(pipeline: Pipeline) -> None:
    for stream in pipeline.streams:
        if matches_text(stream.spec):
            text_encoder(stream.backbone)


def _example(query: StrPath, top: int) -> Path | None:
    """The photo to look for, or None if the query is a sentence."""
    if top < 1 or not str(query).strip():
        raise UsageError("Give a photo or a sentence to look for, and ask for at least one match.")
    if isinstance(query, str) and not (is_photo(query) or os.path.isfile(query)):
        return None
    must_exist(Path(query))
    return Path(query)


def query_parts(pipeline: Pipeline, query: str | Path) -> list[Tensor | None]:
    """A sentence's or a photo's vector in each stream."""
    return _of_text(pipeline, query) if isinstance(query, str) else _of_photo(pipeline, query)


def _of_photo(pipeline: Pipeline, path: Path) -> list[Tensor | None]:
    (photo,) = pipeline.encode([path], "The query")
    if photo.vector is None:
        raise EventrecError(f"{path} can't be the query: {photo.error}.")
    return list(photo.vector.split(list(photo.widths)))


def _of_text(pipeline: Pipeline, text: str) -> list[Tensor | None]:
    """None for a stream that can't be compared with text."""
    parts = [
        embed(stream.backbone, [text])[0] if matches_text(stream.spec) else None
        for stream in pipeline.streams
    ]
    if all(part is None for part in parts):
        raise UsageError("A sentence needs a backbone that reads text; use the default recipe.")
    return parts


def weighted_query(
    parts: list[Tensor | None], widths: Sequence[int], weights: Sequence[float]
) -> Tensor:
    """Its product with a photo's vector is the mean of the streams' cosines, as they are fused."""
    total = sum(weight**2 for part, weight in zip(parts, weights, strict=True) if part is not None)
    return torch.cat(
        [
            torch.zeros(width) if part is None else weight**2 / total * part
            for part, width, weight in zip(parts, widths, weights, strict=True)
        ]
    )
