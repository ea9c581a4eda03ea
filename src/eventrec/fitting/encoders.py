"""Fitting the encoders on a seeded sample of the training photos' descriptors."""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from eventrec.errors import EventrecError, explain_gpu_memory
from eventrec.inference.extractor import Batch, Extractor
from eventrec.model.pipeline import Pipeline
from eventrec.model.stream import LoadedStream
from eventrec.terminal import progress

MAX_PHOTOS = 1000
MAX_VALUES = 2**27  # in one stream's sample, 512 MB: wide descriptors get a smaller one


@explain_gpu_memory()
def fit_encoders(
    pipeline: Pipeline, extractor: Extractor, paths: Sequence[Path], seed: int
) -> Pipeline:
    """The pipeline with every encoder fitted that needs it."""
    streams = [stream for stream in pipeline.streams if stream.needs_fitting]
    if not streams:
        return pipeline
    shuffled = random.Random(seed).sample(paths, len(paths))
    samples: dict[LoadedStream, dict[int, list[Tensor]]] = defaultdict(dict)
    total = min(len(paths), MAX_PHOTOS)
    with progress("Sampling descriptors", total) as advance:
        for start in range(0, len(paths), MAX_PHOTOS):  # goes on only if all so far are broken
            for batch in extractor.batches(shuffled[start : start + MAX_PHOTOS]):
                if batch.maps:
                    for stream in streams:
                        samples[stream] |= _sample(stream, batch, total, seed)
                advance(len(batch.photos))
            if samples:
                break
    if not samples:
        raise EventrecError(f"None of the {len(paths):,} photos can be read.")
    fitted = {}
    with progress("Fitting encoders", len(streams)) as advance:
        for stream in streams:
            # In the photos' order, because the order of batches depends on what was cached.
            by_photo = [picks for _, picks in sorted(samples.pop(stream).items())]
            by_output = zip(*by_photo, strict=True)
            fitted[stream] = [stream.new_encoder().fit(torch.cat(p), seed) for p in by_output]
            advance(1)
    return pipeline.with_encoders(fitted)


def _sample(stream: LoadedStream, batch: Batch, photos: int, seed: int) -> dict[int, list[Tensor]]:
    """For each photo, its share of the sample, for each output of the normalizer."""
    first = next(iter(batch.maps[stream.backbone].values()))
    views = sum(group.shape[1] for group in first)
    draws = [
        torch.Generator().manual_seed(hash((seed, photo.index)) % 2**32) for photo in batch.photos
    ]
    picks: list[list[list[Tensor]]] = [[] for _ in batch.photos]  # photo, view, output
    for outputs in stream.descriptors(batch):
        wanted = min(stream.sample_size, MAX_VALUES // sum(output.shape[2] for output in outputs))
        share = math.ceil(wanted / (photos * views))
        for row, draw in enumerate(draws):
            picks[row].append(
                [x[row, torch.randperm(x.shape[1], generator=draw)[:share]] for x in outputs]
            )
    return {
        photo.index: [torch.cat(output) for output in zip(*by_view, strict=True)]
        for photo, by_view in zip(batch.photos, picks, strict=True)
    }
