"""Fitting a recipe to labelled photos."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch

from eventrec.errors import EventrecError
from eventrec.features.cache import scratch_cache
from eventrec.features.engine import Hardware
from eventrec.files import StrPath, fingerprint
from eventrec.model.head import Head
from eventrec.model.model import Model
from eventrec.model.pipeline import Pipeline, Weights
from eventrec.model.recipe import Recipe
from eventrec.model.resolve import create, make_recipe, reads_probabilities
from eventrec.model.rows import FileRows
from eventrec.model.sample import fit_encoders
from eventrec.model.tune import fine_tuned
from eventrec.photos.find import LeftOut
from eventrec.photos.label_file import Entry
from eventrec.photos.labelled import numbered, read_set, training_classes
from eventrec.photos.plan import choose_training
from eventrec.terminal import log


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
    """Fit on the training split of `data`, or on all of it when it has no splits.

    A recipe with `refit` is fitted on the val split too.
    """
    pipeline = Pipeline(make_recipe(recipe), Hardware.choose(device, precision), cache)
    left_out = LeftOut()
    photos = read_set(Path(data), left_out)
    train = choose_training(photos.train, shots, seed, left_out)
    if pipeline.recipe.refit:
        train += photos.val
    (ready,) = prepare(pipeline, weights, [train], seed, left_out)
    return fit_pipeline(ready, train, seed, left_out)


def prepare(
    pipeline: Pipeline,
    weights: Weights,
    sets: Sequence[Sequence[Entry]],
    seed: int,
    left_out: LeftOut,
) -> list[Pipeline]:
    """Find the weights, then give a pipeline with its networks ready for each training set."""
    for train in sets:
        check_classes(pipeline.recipe, training_classes(train, left_out))
    pipeline.find_weights(pipeline.users_weights(weights))
    log.info("Running on %s in %s.", pipeline.hardware.device, pipeline.hardware.precision)
    return fine_tuned(pipeline, sets, seed, left_out)


def fit_pipeline(pipeline: Pipeline, train: Sequence[Entry], seed: int, left_out: LeftOut) -> Model:
    """Fit the encoders, then the classifier, of a pipeline from `prepare`."""
    seen = pipeline.tuned_on()
    if reads_probabilities(pipeline.recipe):  # so there is no need to encode the photos
        classes = training_classes(train, left_out)
        head = Head.unfitted(pipeline.recipe, len(classes))
    else:
        paths = [entry.path for entry in train]
        with encode_all(pipeline, paths, "Training photos", left_out, seed) as encoded:
            classes, labels = numbered([str(train[index].label) for index in encoded.indices])
            head = Head.fit(pipeline.recipe, encoded.rows, torch.tensor(labels), classes, seed)
        seen.append(torch.tensor(encoded.fingerprints))
    return Model(pipeline, head, classes, torch.cat(seen).unique(), seed)


@dataclass
class EncodedSet:
    rows: FileRows
    indices: list[int]  # of the photos that could be read
    fingerprints: list[int]


@contextmanager
def encode_all(
    pipeline: Pipeline,
    paths: Sequence[Path],
    title: str,
    left_out: LeftOut,
    seed: int | None = None,
) -> Iterator[EncodedSet]:
    """The photos' vectors, on disk. With a seed, the encoders are first fitted on these photos."""
    learning = [chain for chain in pipeline.chains if chain.sample_size and seed is not None]
    with ExitStack() as stack:
        cache = kept = stack.enter_context(pipeline.cache())
        # Beside the cache where it can be, since the system's temporary folder is often in memory.
        folder = kept.folder if kept and kept.writable else None
        file = stack.enter_context(tempfile.TemporaryFile(dir=folder))
        encoded = EncodedSet(FileRows(file), [], [])
        if learning and not kept:  # so that the sampled photos need no second pass
            cache = stack.enter_context(scratch_cache())
        extractor = pipeline.extractor(cache)
        if learning:
            fit_encoders(learning, extractor, paths, seed or 0)
        if cache and not kept:
            cache.adding = False
        for photo in pipeline.encode(extractor, paths, title):
            if photo.vector is None:
                left_out.skip(paths[photo.index], str(photo.error))
            else:
                encoded.rows.append(photo.vector, pipeline.widths)
                encoded.indices.append(photo.index)
                encoded.fingerprints.append(fingerprint(photo.digest))
        if not encoded.indices:
            raise EventrecError(f"None of the {len(paths):,} photos can be read.")
        yield encoded


def check_classes(recipe: Recipe, classes: list[str]) -> None:
    """A network's own probabilities are for the classes that it was fine-tuned on."""
    for stream in recipe.streams if reads_probabilities(recipe) else ():
        if not stream.finetune and create("backbone", stream.backbone).header.classes != classes:
            raise EventrecError(
                f"{stream.backbone.name} was fine-tuned on other classes than these; "
                "use --classifier svm, or fine-tune it again."
            )
