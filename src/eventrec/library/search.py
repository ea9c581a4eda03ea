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
from eventrec.inference.text import embed
from eventrec.model.model import Model
from eventrec.model.pipeline import Pipeline
from eventrec.photos.find import LeftOut, find_photos, is_photo, must_exist
from eventrec.recipes.components import matches_text
from eventrec.recipes.recipe import Recipe

BLOCK = 256  # photos searched at once


class Match(NamedTuple):
    path: Path
    score: float  # the cosine with the query


def similar(
    query: StrPath,
    photos: StrPath | Iterable[StrPath],
    using: Model | Recipe | StrPath = "default",
    *,
    top: int = 20,
    left_out: LeftOut | None = None,
    **options: Unpack[RunKeywords],
) -> list[Match]:
    """The photos most like a photo or a sentence, best first. A photo doesn't match itself."""
    import faiss  # here, since on macOS it clashes with torch

    example = Path(query)
    by_photo = not isinstance(query, str) or is_photo(query) or os.path.isfile(query)
    if by_photo:
        must_exist(example)
    if top < 1 or not str(query).strip():
        raise UsageError("Give a photo or a sentence to look for, and ask for at least one match.")
    left_out = left_out or LeftOut()
    paths = find_photos(photos, left_out)
    pipeline = pipeline_of(using, RunOptions(**options))
    if pipeline.needs_fitting:
        raise UsageError("This recipe's encoder needs fitting; use `eventrec run`, then --model.")
    parts = _of_photo(pipeline, example) if by_photo else _of_text(pipeline, str(query))
    best = faiss.ResultHeap(1, min(top + 1, len(paths)), keep_max=True)
    encoded = pipeline.encode(paths, "Searching")
    while block := list(islice(encoded, BLOCK)):
        found, widths = {}, block[0].widths
        for photo in block:
            if photo.vector is None:
                left_out.skip(paths[photo.index], str(photo.error))
            else:
                found[photo.index], widths = photo.vector, photo.widths
        if found:
            vectors = torch.stack(list(found.values())).numpy()
            wanted = _query(parts, widths, pipeline.recipe.weights)[None].numpy()
            scores, rows = faiss.knn(wanted, vectors, len(found), faiss.METRIC_INNER_PRODUCT)
            best.add_result(scores, torch.tensor(list(found)).numpy()[rows])
    best.finalize()
    ranked = zip(best.I[0], best.D[0], strict=True)
    matches = [Match(paths[index], float(score)) for index, score in ranked if index >= 0]
    if by_photo:
        matches = [match for match in matches if not match.path.samefile(example)]
    return matches[:top]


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


def _query(parts: list[Tensor | None], widths: Sequence[int], weights: Sequence[float]) -> Tensor:
    """Its product with a photo's vector is the mean of the streams' cosines, as they are fused."""
    total = sum(weight**2 for part, weight in zip(parts, weights, strict=True) if part is not None)
    return torch.cat(
        [
            torch.zeros(width) if part is None else weight**2 / total * part
            for part, width, weight in zip(parts, widths, weights, strict=True)
        ]
    )
