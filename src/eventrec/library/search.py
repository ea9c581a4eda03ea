"""`similar` and `duplicates`."""

import os
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.errors import EventrecError, UsageError
from eventrec.evaluation.copies import group_copies
from eventrec.files import StrPath
from eventrec.fitting.extract import pipeline_of
from eventrec.inference.text import embed
from eventrec.model.model import Model
from eventrec.model.pipeline import Pipeline, Weights
from eventrec.photos.find import LeftOut, find_photos, is_photo, must_exist
from eventrec.recipes.recipe import Recipe
from eventrec.recipes.resolve import matches_text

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
    weights: Weights = None,
    device: str = "auto",
    precision: str = "auto",
    cache: bool = True,
) -> list[Match]:
    """The photos most like a photo or a sentence, best first. A photo doesn't match itself."""
    import faiss  # here, so that `duplicates` loads it only for a large archive

    example = Path(query)
    if by_photo := not isinstance(query, str) or is_photo(query) or os.path.isfile(query):
        must_exist(example)
    if top < 1 or not str(query).strip():
        raise UsageError("Give a photo or a sentence to look for, and ask for at least one match.")
    paths = find_photos(photos, left_out := left_out or LeftOut())
    pipeline = pipeline_of(using, weights, device, precision, cache)
    if any(chain.sample_size and not chain.encoders for chain in pipeline.chains):
        raise UsageError("This recipe's encoder needs fitting; use `eventrec run`, then --model.")
    parts = _of_photo(pipeline, example) if by_photo else _of_text(pipeline, str(query))
    best = faiss.ResultHeap(1, min(top + 1, len(paths)), keep_max=True)
    with pipeline.cache() as kept:
        encoded = pipeline.encode(pipeline.extractor(kept), paths, "Searching")
        while block := list(islice(encoded, BLOCK)):
            for photo in (photo for photo in block if photo.error):
                left_out.skip(paths[photo.index], str(photo.error))
            if found := {photo.index: photo.vector for photo in block if photo.vector is not None}:
                vectors = torch.stack([*found.values()]).numpy()
                wanted = _query(parts, pipeline)[None].numpy()
                scores, rows = faiss.knn(wanted, vectors, len(found), faiss.METRIC_INNER_PRODUCT)
                best.add_result(scores, torch.tensor([*found]).numpy()[rows])
    best.finalize()
    matches = (Match(paths[n], float(s)) for s, n in zip(*best.D, *best.I, strict=True) if n >= 0)
    return [match for match in matches if not (by_photo and match.path.samefile(example))][:top]


def duplicates(
    photos: StrPath | Iterable[StrPath], *, left_out: LeftOut | None = None, cache: bool = True
) -> list[list[Path]]:
    """Groups of photos that are copies: the same, or resized, cropped, mirrored or retouched."""
    found = find_photos(photos, left_out := left_out or LeftOut())
    # A file that is reached twice is no copy: deleting "the other" would lose it.
    paths = list({os.path.realpath(path): path for path in reversed(found)}.values())[::-1]
    groups = group_copies(paths, left_out, cache)
    return [[paths[index] for index in group] for group in groups if len(group) > 1]


def _of_photo(pipeline: Pipeline, path: Path) -> list[Tensor | None]:
    with pipeline.cache() as cache:
        (photo,) = pipeline.encode(pipeline.extractor(cache), [path], "The query")
    if photo.vector is None:
        raise EventrecError(f"{path} can't be the query: {photo.error}.")
    return [*photo.vector.split(pipeline.widths)]


def _of_text(pipeline: Pipeline, text: str) -> list[Tensor | None]:
    parts = [
        embed(c.source, [text])[0] if matches_text(c.stream) else None for c in pipeline.chains
    ]
    if all(part is None for part in parts):
        raise UsageError("A sentence needs a backbone that reads text; use the default recipe.")
    return parts


def _query(parts: list[Tensor | None], pipeline: Pipeline) -> Tensor:
    """Its product with a photo's vector is the mean of the streams' cosines, as they are fused."""
    weights = zip(parts, pipeline.recipe.weights, strict=True)
    shares = F.normalize(torch.tensor([0 if p is None else w**2 for p, w in weights]), 1, 0)
    each = zip(parts, shares, pipeline.widths, strict=True)
    return torch.cat([torch.zeros(width) if p is None else share * p for p, share, width in each])
