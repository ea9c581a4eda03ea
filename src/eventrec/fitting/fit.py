"""Fitting a recipe to labelled photos."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch

from eventrec.errors import EventrecError, UsageError, listed
from eventrec.evaluation.plan import choose_training, with_val
from eventrec.files import StrPath, fingerprint
from eventrec.fitting.encoders import fit_encoders
from eventrec.fitting.finetuning.step import fine_tuned
from eventrec.fitting.int8 import calibrate
from eventrec.fitting.none import NOTHING_TEACHES_NONE, REMEDIES, Archive, sample_archive
from eventrec.fitting.texts import Texts
from eventrec.inference.cache import scratch_cache
from eventrec.inference.hardware import Hardware
from eventrec.model.classifier import Task
from eventrec.model.head import Head
from eventrec.model.model import Model
from eventrec.model.pipeline import Pipeline, Weights
from eventrec.model.rows import FileRows
from eventrec.photos.find import LeftOut
from eventrec.photos.label_file import Entry
from eventrec.photos.labelled import read_set, training_classes
from eventrec.recipes.recipe import Recipe
from eventrec.recipes.resolve import create, make_recipe, reads_probabilities, reads_text
from eventrec.terminal import counted, log
from eventrec.words.lists import Labels, described
from eventrec.words.names import Names

ENOUGH_ARCHIVE_PHOTOS = 100


def fit(
    data: StrPath,
    recipe: Recipe | StrPath = "default",
    *,
    labels: Labels | None = None,
    background: str | None = None,
    archive: Archive = None,
    weights: Weights = None,
    shots: int | None = None,
    seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
    cache: bool = True,
) -> Model:
    """Fit on the training split of `data`, or on all of it when it has no splits.

    `labels` describes classes, or adds some without photos. `background` names the class that
    means "none of these". `archive` has unlabelled photos, most of which show none of the events.
    A recipe with `refit` is fitted on the val split too.
    """
    recipe, left_out = make_recipe(recipe), LeftOut()
    pipeline = Pipeline(recipe, Hardware.choose(device, precision, recipe.precision), cache)
    photos = read_set(Path(data), left_out)
    names = photos.named(names_for(recipe, labels, background))
    train = choose_training(photos.train, shots, seed, left_out)
    if recipe.refit:
        train = with_val(train, photos.val, names)
    unlabelled = sample_archive(archive, seed, left_out)
    (ready,) = prepare(pipeline, weights, [train], names, seed, left_out)
    model = fit_pipeline(ready, train, names, seed, left_out, unlabelled)
    warn_unless_it_knows_none(model)
    return model


def warn_unless_it_knows_none(model: Model) -> None:
    if not model.knows_none:
        log.warning("%s. So it labels every photo; %s.", NOTHING_TEACHES_NONE, REMEDIES)


def names_for(recipe: Recipe, labels: Labels | None, background: str | None) -> Names:
    if labels is not None and not reads_text(recipe):
        raise UsageError(
            f"The classifier {recipe.classifier.name} reads no names or descriptions; "
            "drop the labels, or use the default recipe."
        )
    return Names({} if labels is None else described(labels), background, reads_text(recipe))


def prepare(
    pipeline: Pipeline,
    weights: Weights,
    sets: Sequence[Sequence[Entry]],
    names: Names,
    seed: int,
    left_out: LeftOut,
) -> list[Pipeline]:
    """Find the weights, then give a pipeline with its networks ready for each training set."""
    for train in sets:
        check_classes(pipeline.recipe, training_classes(train, left_out, names))
    if lacking := set(names.described) - {entry.label for entry in sets[0]}:
        log.info("Known by name only, with no photos: %s.", listed(sorted(lacking)))
    if names.background:
        log.info("The class %s stands for none of the events.", names.background)
    pipeline.find_weights(pipeline.users_weights(weights))
    log.info("Running on %s in %s.", pipeline.hardware.device, pipeline.hardware.precision)
    ready = fine_tuned(pipeline, sets, seed, left_out)
    for each, train in zip(ready, sets, strict=True):
        calibrate(each, [entry.path for entry in train], seed, left_out)
    return ready


def fit_pipeline(
    pipeline: Pipeline,
    train: Sequence[Entry],
    names: Names,
    seed: int,
    left_out: LeftOut,
    archive: Sequence[Path] = (),
) -> Model:
    """Fit the encoders, then the classifiers, of a pipeline from `prepare`."""
    seen, recipe = pipeline.tuned_on(), pipeline.recipe
    classes = training_classes(train, left_out, names)
    if reads_probabilities(recipe) and not archive:  # so there is no need to encode the photos
        head = Head.unfitted(recipe, len(classes), task_of([], classes, names, seed).background)
    else:
        # First, since a missing tokenizer should stop the job before its long part.
        texts = Texts.read(pipeline, recipe, classes, names)
        paths = [entry.path for entry in train]
        with encode_all(pipeline, paths, "Training photos", left_out, seed) as encoded:
            if archive:
                _add_archive(pipeline, archive, encoded, left_out)
            task = task_of([train[index] for index in encoded.indices], classes, names, seed)
            head = Head.fit(recipe, encoded.rows, task, texts)
        seen.append(torch.tensor(encoded.fingerprints))
    return Model(pipeline, head, classes, names.background, torch.cat(seen).unique(), seed)


def _add_archive(
    pipeline: Pipeline, archive: Sequence[Path], training: "EncodedSet", left_out: LeftOut
) -> None:
    """Add a row for each different photo that isn't a training photo."""
    known, before = set(training.fingerprints), len(training.rows)
    with pipeline.cache() as cache:
        for photo in pipeline.encode(pipeline.extractor(cache), archive, "The archive"):
            if photo.vector is None:
                left_out.skip(archive[photo.index], str(photo.error))
            elif fingerprint(photo.digest) not in known:
                known.add(fingerprint(photo.digest))
                training.rows.append(photo.vector, pipeline.widths)
    added = len(training.rows) - before
    if added < ENOUGH_ARCHIVE_PHOTOS:
        words = "The archive has only %s besides the training photos; a few hundred teach more."
        log.warning(words, counted(added, "photo"))


def task_of(train: Sequence[Entry], classes: Sequence[str], names: Names, seed: int) -> Task:
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(classes)}
    labels = torch.tensor([numbers[entry.label] for entry in train], dtype=torch.int64)
    return Task(labels, classes, seed, numbers.get(names.background))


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
    if recipe.finetune and len(classes) < 2:
        raise EventrecError(
            f"Fine-tuning needs photos of a second class beside '{classes[0]}', such as Non-Class."
        )
    for stream in recipe.streams if reads_probabilities(recipe) else ():
        if not stream.finetune and create("backbone", stream.backbone).header.classes != classes:
            raise EventrecError(
                f"{stream.backbone.name} was fine-tuned on other classes than these; "
                "use --classifier svm, or fine-tune it again."
            )
