"""Fitting a recipe to labelled photos."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import BinaryIO

import torch

from eventrec.errors import UsageError
from eventrec.features.cache import Cache
from eventrec.features.engine import Hardware
from eventrec.files import StrPath
from eventrec.model.calibrate import fit_classifier
from eventrec.model.model import Model, fingerprint
from eventrec.model.pipeline import Pipeline, Weights
from eventrec.model.recipe import Recipe
from eventrec.model.resolve import create, make_recipe
from eventrec.model.rows import FileRows
from eventrec.model.sample import fit_encoders
from eventrec.photos.find import LeftOut
from eventrec.photos.label_file import Entry
from eventrec.photos.labelled import read_set, training_classes
from eventrec.photos.split import few_shots
from eventrec.terminal import log

MAX_SEED = 2**31 - 1


def fit(
    data: StrPath,
    recipe: Recipe | StrPath = "default",
    *,
    weights: Weights = None,
    shots: int | None = None,
    seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
    cache: bool = True,
) -> Model:
    """Fit on the training split of `data`, or on all of it when it has no splits."""
    pipeline = Pipeline(make_recipe(recipe), Hardware.choose(device, precision), cache)
    supplied = pipeline.users_weights(weights)
    left_out = LeftOut()
    train = choose_training(read_set(Path(data), left_out).train, shots, seed)
    training_classes(train, left_out)
    pipeline.find_weights(supplied)
    return fit_pipeline(pipeline, train, seed, left_out)


def choose_training(train: list[Entry], shots: int | None, seed: int) -> list[Entry]:
    if not 0 <= seed <= MAX_SEED:
        raise UsageError(f"The seed must be from 0 to {MAX_SEED}.")
    if shots is not None and shots < 1:
        raise UsageError("The number of shots must be at least 1.")
    return few_shots(train, shots, seed) if shots else train


def fit_pipeline(pipeline: Pipeline, train: Sequence[Entry], seed: int, left_out: LeftOut) -> Model:
    """Fit the encoders, then the classifier. `train` has passed `training_classes`."""
    log.info("Recipe: %s, with %s views.", pipeline.recipe, pipeline.recipe.views)
    log.info("Running on %s in %s.", pipeline.hardware.device, pipeline.hardware.precision)
    paths = [entry.path for entry in train]
    with pipeline.cache() as kept, _rows_file(kept) as file:
        # With no cache, a scratch one still spares the sampled photos a second forward pass.
        with nullcontext(kept) if kept else _scratch_cache() as cache:
            extractor = pipeline.extractor(cache)
            if learning := [chain for chain in pipeline.chains if chain.sample_size]:
                fit_encoders(learning, extractor, paths, seed)
            cache.adding &= cache is kept
            rows, used = FileRows(file), []
            for photo in pipeline.encode(extractor, paths, "Training photos"):
                if photo.vector is None:
                    left_out.skip(paths[photo.index], str(photo.error))
                else:
                    rows.append(photo.vector)
                    used.append((str(train[photo.index].label), fingerprint(photo.digest)))
        rows.widths = tuple(pipeline.widths)
        classes = sorted({label for label, _ in used})
        numbers = {name: number for number, name in enumerate(classes)}
        labels = torch.tensor([numbers[label] for label, _ in used])
        prints = torch.tensor([mark for _, mark in used])
        make = partial(create, "classifier", pipeline.recipe.classifier)
        classifier, temperature = fit_classifier(make, rows, labels, classes, seed)
    return Model(pipeline, classifier, classes, temperature, prints, seed)


def _rows_file(cache: Cache | None) -> BinaryIO:
    """Beside the cache where it can be, since the system's temporary folder is often in memory."""
    return tempfile.TemporaryFile(dir=cache.folder if cache and cache.adding else None)


@contextmanager
def _scratch_cache() -> Iterator[Cache]:
    with tempfile.TemporaryDirectory() as folder, closing(Cache(Path(folder))) as cache:
        yield cache
