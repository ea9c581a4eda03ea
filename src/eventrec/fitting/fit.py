"""Fitting a recipe to labelled photos."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import torch

from eventrec.errors import EventrecError, UsageError, listed
from eventrec.files import StrPath
from eventrec.fitting.archive import Archive, add_archive, sample_archive
from eventrec.fitting.classifier import Task
from eventrec.fitting.encoding import encode_all
from eventrec.fitting.finetuning.step import fine_tuned
from eventrec.fitting.head import fit_head
from eventrec.fitting.int8 import quantised
from eventrec.fitting.screen import with_screen
from eventrec.fitting.texts import Texts
from eventrec.fitting.training_photos import choose_training, with_val
from eventrec.inference.options import RunKeywords, RunOptions
from eventrec.model.model import Model
from eventrec.model.none import NOTHING_TEACHES_NONE, REMEDIES
from eventrec.model.opening import open_pipeline
from eventrec.model.pipeline import Pipeline
from eventrec.photos.find import LeftOut
from eventrec.photos.label_file import Entry
from eventrec.photos.label_table import Data, with_own_labels
from eventrec.photos.labelled import read_set, training_classes
from eventrec.recipes.components import create, reads_probabilities, reads_text
from eventrec.recipes.defaults import defaults
from eventrec.recipes.recipe import Recipe
from eventrec.recipes.resolve import make_recipe
from eventrec.terminal import log
from eventrec.words.lists import Labels, described
from eventrec.words.names import Names


def fit(
    data: Data,
    recipe: Recipe | StrPath = "default",
    *,
    labels: Labels | None = None,
    background: str | None = None,
    archive: Archive = None,
    shots: int | None = None,
    seed: int = 0,
    **options: Unpack[RunKeywords],
) -> Model:
    """Fit on the training split of `data`, or on all of it when it has no splits.

    `data` is a folder, a label file or a table; or else paths, for which `labels` has a label each.
    Otherwise `labels` describes classes, or adds some without photos. `background` names the class
    that means none. `archive` has unlabelled photos, most of which show none of the events.
    A recipe with `refit` is fitted on the val split too.
    """
    recipe, left_out = make_recipe(recipe), LeftOut()
    data, labels = with_own_labels(data, labels)
    photos = read_set(data, left_out)
    names = photos.named(names_for(recipe, labels, background))
    train = choose_training(photos.train, shots, seed, left_out)
    if recipe.refit:
        train = with_val(train, photos.val, names)
    unlabelled = sample_archive(archive, seed, left_out)
    (pipeline,) = prepare(recipe, RunOptions(**options), [train], names, seed, left_out)
    model = fit_pipeline(pipeline, train, names, seed, left_out, unlabelled)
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
    recipe: Recipe,
    options: RunOptions,
    sets: Sequence[Sequence[Entry]],
    names: Names,
    seed: int,
    left_out: LeftOut,
) -> list[Pipeline]:
    """For each training set, a pipeline whose networks are fine-tuned and quantised as asked."""
    for train in sets:
        check_classes(recipe, training_classes(train, left_out, names))
    pipeline = open_pipeline(recipe, options)
    if lacking := set(names.described) - {entry.label for entry in sets[0]}:
        log.info("Known by name only, with no photos: %s.", listed(sorted(lacking)))
    if names.background:
        log.info("The class %s stands for none of the events.", names.background)
    log.info("Running on %s in %s.", pipeline.hardware.device, pipeline.hardware.precision)
    return [
        quantised(tuned, [entry.path for entry in train], seed, left_out)
        for tuned, train in zip(
            fine_tuned(pipeline, sets, names, seed, left_out), sets, strict=True
        )
    ]


def fit_pipeline(
    pipeline: Pipeline,
    train: Sequence[Entry],
    names: Names,
    seed: int,
    left_out: LeftOut,
    archive: Sequence[Path] = (),
) -> Model:
    """Fit the encoders, then the classifiers, of a pipeline from `prepare`."""
    recipe, classes = pipeline.recipe, training_classes(train, left_out, names)
    seen = [network.fingerprints for network in pipeline.tuned_networks]
    # First, since a missing tokenizer should stop the job before its long part.
    texts = Texts.read(pipeline, recipe, classes, names)
    paths = [entry.path for entry in train]
    with encode_all(pipeline, paths, "Training photos", left_out, seed) as encoded:
        if archive:
            add_archive(archive, encoded, left_out)
        task = Task.of([train[i] for i in encoded.indices], classes, names.background, seed)
        task = replace(task, unseen=encoded.unseen_rows(pipeline.streams))
        head = fit_head(recipe, encoded.rows, task, texts)
    pipeline = encoded.pipeline
    seen.append(torch.tensor(encoded.fingerprints))
    model = Model(pipeline, head, classes, names.background, torch.cat(seen).unique(), seed)

    def fit_screen(quicker: Pipeline) -> Model:
        quicker = quantised(quicker, [entry.path for entry in train], seed, left_out)
        return fit_pipeline(quicker, train, names, seed, left_out, archive)

    return with_screen(model, names, fit_screen)


def check_classes(recipe: Recipe, classes: list[str]) -> None:
    """A network's own probabilities are for the classes that it was fine-tuned on."""
    if recipe.finetune and len(classes) < 2:
        raise EventrecError(
            f"Fine-tuning needs photos of a second class beside '{classes[0]}', such as Non-Class."
        )
    if not reads_probabilities(recipe):
        return
    for stream in recipe.streams:
        if not stream.finetune and create("backbone", stream.backbone).header.classes != classes:
            raise EventrecError(
                f"{stream.backbone.name} was fine-tuned on other classes than these; "
                f"use --classifier {defaults().classifier}, or fine-tune it again."
            )
