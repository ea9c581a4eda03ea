"""The model file. docs/formats.md describes it."""

from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any

import msgspec
import torch
from torch import Tensor

from eventrec.errors import EventrecError, reason
from eventrec.inference.hardware import Hardware, Precision
from eventrec.model.classifier import CalibratedClassifier
from eventrec.model.head import Head
from eventrec.model.migrate import with_gates
from eventrec.model.pipeline import Pipeline, Weights
from eventrec.photos.find import must_exist
from eventrec.plugin import NoneClassifier, Positive, State
from eventrec.plugin.hooks import Kind
from eventrec.plugin.registry import registry
from eventrec.plugin.weights import store
from eventrec.recipes.recipe import Recipe
from eventrec.recipes.resolve import create, create_none_classifier
from eventrec.recipes.tuned import Tuned, TunedHeader
from eventrec.tensors import inside, read_checked, under, write_checked

FORMAT = 3
FILE_NAME = "model.eventrec"


@dataclass
class Fitted:
    """All that the file holds."""

    pipeline: Pipeline
    head: Head
    classes: list[str]
    background: str | None  # the class that means "none"
    fingerprints: Tensor  # of the training photos
    seed: int


class StreamRecord(msgspec.Struct):
    layers: list[str]
    encoders: Annotated[int, msgspec.Meta(ge=0, le=1000)]
    width: Annotated[int, msgspec.Meta(ge=1, le=10**8)]
    weights_sha256: str | None
    weights_path: str | None  # of a file given with --weights
    network: int | None  # its place among the fine-tuned networks


class Header(msgspec.Struct):
    recipe: dict[str, Any]
    classes: list[str]
    streams: list[StreamRecord]
    networks: list[TunedHeader]
    temperatures: list[Positive]
    needs: list[tuple[Kind, str, str]]  # each component's kind, name and package
    precision: Precision
    seed: int
    background: str | None = None  # format 1 has neither of these
    knees: list[Positive | None] = []
    none_scores: list[float | None] = []  # since format 3


def write_model(path: Path, model: Fitted) -> None:
    pipeline, head = model.pipeline, model.head
    nets = [source.backbone for source in pipeline.sources if isinstance(source.backbone, Tuned)]
    tensors, streams = {"fingerprints": model.fingerprints}, []
    names: list[tuple[Kind, str]] = [("classifier", pipeline.recipe.classifier.name)]
    for n, net in enumerate(nets):
        tensors |= under(f"networks.{n}", net.state)
    for n, calibrated in enumerate(head.classifiers):
        if calibrated.classifier is not None:
            tensors |= under(f"classifiers.{n}", calibrated.classifier.state)
    for n, none in enumerate(head.none_classifiers):
        if none is not None:
            tensors |= under(f"none.{n}", none.state)
            if lender := pipeline.recipe.none_classifier:
                names.append(("classifier", lender.name))
    for n, source in enumerate(pipeline.sources):
        tensors |= under(f"int8.{n}", source.runner.quantised or {})
    for s, (chain, width) in enumerate(zip(pipeline.chains, head.widths, strict=True)):
        for e, encoder in enumerate(chain.encoders):
            tensors |= under(f"streams.{s}.encoders.{e}", encoder.state)
        source = chain.source
        supplied = str(source.supplied) if source.supplied else None
        network = nets.index(source.backbone) if isinstance(source.backbone, Tuned) else None
        streams.append(
            StreamRecord(chain.layers, len(chain.encoders), width, source.sha256, supplied, network)
        )
        chosen = {kind: choice.name for kind, choice in chain.stream.choices().items()}
        chosen["backbone"] = source.architecture[0]
        names += chosen.items()
    header = Header(
        recipe=pipeline.recipe.to_dict(),
        classes=model.classes,
        streams=streams,
        networks=[net.header for net in nets],
        temperatures=[classifier.temperature for classifier in head.classifiers],
        needs=[(*key, registry().find(*key).package) for key in dict.fromkeys(names)],
        precision=pipeline.hardware.precision,
        seed=model.seed,
        background=model.background,
        knees=[classifier.knee for classifier in head.classifiers],
        none_scores=[classifier.none_score for classifier in head.classifiers],
    )
    write_checked(path, "model", FORMAT, header, tensors)


def read_model(path: Path, weights: Weights, device: str, precision: str, cache: bool) -> Fitted:
    must_exist(path)
    header, tensors = read_checked(path, "model", FORMAT, Header)
    for kind, name, package in header.needs:
        if not registry().offers(kind, name):
            raise EventrecError(
                f"{path} needs the {kind} '{name}'; install {package}.{registry().hint()}"
            )
    hardware = Hardware.choose(device, precision, header.precision)
    try:
        model = _assemble(header, tensors, weights, hardware, cache)
        scores = model.head.scores(torch.zeros(1, sum(model.head.widths))).open
        if scores.shape != (1, len(set(header.classes))):
            raise ValueError("its classes don't match its classifier")
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        raise EventrecError(
            f"{path} doesn't suit the installed plugins, or is damaged ({reason(error)}); "
            "install the versions that it was fitted with, or fit it again."
        ) from error
    return model


def _assemble(
    header: Header, tensors: State, weights: Weights, hardware: Hardware, cache: bool
) -> Fitted:
    recipe = Recipe.from_dict(header.recipe)
    nets = [Tuned(net, inside(f"networks.{n}", tensors)) for n, net in enumerate(header.networks)]
    tuned = {s: nets[r.network] for s, r in enumerate(header.streams) if r.network is not None}
    pipeline = Pipeline(recipe, hardware, cache, tuned)
    _restore_weights(pipeline, header.streams, weights)
    for s, (chain, record) in enumerate(zip(pipeline.chains, header.streams, strict=True)):
        chain.encoders = [chain.new_encoder() for _ in range(record.encoders)]
        for e, encoder in enumerate(chain.encoders):
            state = inside(f"streams.{s}.encoders.{e}", tensors)
            encoder.state = {name: t.to(pipeline.hardware.device) for name, t in state.items()}
    for n, source in enumerate(pipeline.sources):
        source.runner.quantised = inside(f"int8.{n}", tensors)
    pipeline.refuse_int8()
    head = with_gates(_read_head(header, tensors, recipe), pipeline, header.classes, tensors)
    prints = tensors["fingerprints"]
    return Fitted(pipeline, head, header.classes, header.background, prints, header.seed)


def _read_head(header: Header, tensors: State, recipe: Recipe) -> Head:
    classifiers: list[CalibratedClassifier] = []
    none_classifiers: list[NoneClassifier | None] = []
    calibrations = zip_longest(header.temperatures, header.knees, header.none_scores)
    for n, calibration in enumerate(calibrations):
        classifier = none = None
        if (state := inside(f"classifiers.{n}", tensors)) or len(header.classes) > 1:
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


def _restore_weights(pipeline: Pipeline, records: list[StreamRecord], weights: Weights) -> None:
    """Find the very weights and layers that the model was fitted with."""
    supplied = pipeline.users_weights(weights)
    pairs = list(zip(pipeline.chains, records, strict=True))
    for chain, record in pairs:
        name, chain.source.fitted_sha256 = chain.source.name, record.weights_sha256
        if record.weights_path and name not in supplied:
            if Path(record.weights_path).exists():
                supplied[name] = Path(record.weights_path)
            elif not store.recall(name):
                raise EventrecError(
                    f"The model was fitted with the weights in {record.weights_path}, which is "
                    f"gone; say where that file is with --weights {name}=PATH."
                )
    pipeline.find_weights(supplied)
    for chain, record in pairs:
        if chain.source.sha256 != record.weights_sha256:
            raise EventrecError(
                f"The weights of {chain.source.name} are not the file that the model was fitted "
                f"with (SHA-256 {record.weights_sha256}); pass that one with --weights."
            )
        if chain.layers != record.layers:
            raise EventrecError(
                f"The model was fitted on {', '.join(record.layers)} of {chain.source.name}, but "
                f"its tap now gives {', '.join(chain.layers)}; fit it again."
            )
