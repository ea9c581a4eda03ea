"""Opening a model file."""

from itertools import zip_longest
from pathlib import Path
from typing import Unpack

import torch

from eventrec.errors import EventrecError, reason
from eventrec.files import StrPath
from eventrec.inference.options import RunKeywords, RunOptions
from eventrec.model.classifier import CalibratedClassifier
from eventrec.model.file import FILE_NAME, FORMAT, Header
from eventrec.model.head import Head
from eventrec.model.migrate import with_gates
from eventrec.model.model import Model
from eventrec.model.opening import SavedStream, open_pipeline, refuse_int8_without_ranges
from eventrec.model.pipeline import Pipeline
from eventrec.model.scoring import FittedScreen
from eventrec.photos.find import must_exist
from eventrec.plugin import NoneClassifier, State
from eventrec.plugin.registry import registry
from eventrec.recipes.adapted import Adapted
from eventrec.recipes.components import create, create_none_classifier
from eventrec.recipes.recipe import Recipe
from eventrec.recipes.tuned import Tuned
from eventrec.tensors import inside, read_checked


def load(path: StrPath, **options: Unpack[RunKeywords]) -> Model:
    """Open a model file, or the one in a run's folder.

    `weights` says where the file that the model was fitted with is now.
    """
    running = RunOptions(**options)
    file = Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)
    must_exist(file)
    header, tensors = read_checked(file, "model", FORMAT, Header)
    for kind, name, package in header.needs:
        if not registry().offers(kind, name):
            raise EventrecError(
                f"{file} needs the {kind} '{name}'; install {package}.{registry().hint()}"
            )
    try:
        model = _assemble(header, tensors, running)
        scores = model.head.scores(torch.zeros(1, sum(model.head.widths))).open
        if not scores.shape[1] == len(header.classes) == len(set(header.classes)):
            raise ValueError("its classes don't match its classifier")
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        raise EventrecError(
            f"{file} doesn't suit the installed plugins, or is damaged ({reason(error)}); "
            "install the versions that it was fitted with, or fit it again."
        ) from error
    return model


def _assemble(header: Header, tensors: State, options: RunOptions) -> Model:
    recipe = Recipe.from_dict(header.recipe)
    saved = _saved_streams(header, tensors, recipe)
    pipeline = open_pipeline(recipe, options, saved, header.precision)
    refuse_int8_without_ranges(pipeline)
    _check_it_is_as_fitted(pipeline, header)
    head = with_gates(_read_head(header, tensors, recipe), pipeline, header.classes, tensors)
    fingerprints = tensors["fingerprints"]
    screen = None
    if header.screen and recipe.screen:
        quicker = _assemble(header.screen, inside("screen", tensors), options.for_a_screen())
        if quicker.classes != header.classes:
            raise ValueError("its screen has other classes")
        screen = FittedScreen(quicker, recipe.screen.min_score)
    classes, background = header.classes, header.background
    return Model(pipeline, head, classes, background, fingerprints, header.seed, screen)


def _saved_streams(header: Header, tensors: State, recipe: Recipe) -> list[SavedStream]:
    pairs = zip(header.streams, recipe.streams, strict=True)
    adapted = {record.network for record, stream in pairs if stream.keep_text}
    networks = [
        (Adapted if n in adapted else Tuned)(about, inside(f"networks.{n}", tensors))
        for n, about in enumerate(header.networks)
    ]
    backbone_of = {s: n for n, group in enumerate(recipe.streams_by_backbone()) for s in group}
    return [
        SavedStream(
            network=None if record.network is None else networks[record.network],
            weights_path=record.weights_path,
            weights_sha256=record.weights_sha256,
            int8_ranges=inside(f"int8.{backbone_of[s]}", tensors),
            encoders=[inside(f"streams.{s}.encoders.{e}", tensors) for e in range(record.encoders)],
        )
        for s, record in enumerate(header.streams)
    ]


def _check_it_is_as_fitted(pipeline: Pipeline, header: Header) -> None:
    for stream, record in zip(pipeline.streams, header.streams, strict=True):
        name = stream.backbone.name
        if stream.backbone.sha256 != record.weights_sha256:
            raise EventrecError(
                f"The weights of {name} are not the file that the model was fitted with "
                f"(SHA-256 {record.weights_sha256}); pass that one with --weights."
            )
        if stream.layers != record.layers:
            raise EventrecError(
                f"The model was fitted on {', '.join(record.layers)} of {name}, but its tap now "
                f"gives {', '.join(stream.layers)}; fit it again."
            )


def _read_head(header: Header, tensors: State, recipe: Recipe) -> Head:
    classifiers: list[CalibratedClassifier] = []
    none_classifiers: list[NoneClassifier | None] = []
    calibrations = zip_longest(header.temperatures, header.knees, header.none_scores)
    for n, calibration in enumerate(calibrations):
        classifier = none = None
        state = inside(f"classifiers.{n}", tensors)
        if state or len(header.classes) > 1:
            classifier = create("classifier", recipe.classifier)
            classifier.state = state
        if state := inside(f"none.{n}", tensors):
            none = create_none_classifier(recipe)
            none.state = state
        classifiers.append(CalibratedClassifier(classifier, *calibration))
        none_classifiers.append(none)
    widths = [record.width for record in header.streams]
    background = header.classes.index(header.background) if header.background else None
    return Head(recipe, widths, classifiers, none_classifiers, background)
