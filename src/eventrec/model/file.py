"""The model file's header, and writing the file. docs/formats.md describes it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from eventrec.model.stream import LoadedStream
from eventrec.plugin import Positive, State
from eventrec.plugin.hooks import Kind
from eventrec.plugin.registry import registry
from eventrec.recipes.recipe import Precision
from eventrec.recipes.tuned import Tuned, TunedHeader
from eventrec.tensors import under, write_checked

if TYPE_CHECKING:
    from eventrec.model.model import Model

FORMAT = 3
FILE_NAME = "model.eventrec"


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
    background: str | None = None  # since format 2
    knees: list[Positive | None] = []  # since format 2
    none_scores: list[float | None] = []  # since format 3
    screen: Header | None = None  # since format 3


def write_model(path: Path, model: Model) -> None:
    write_checked(path, "model", FORMAT, _header(model), _tensors(model))


def _header(model: Model) -> Header:
    pipeline, head = model.pipeline, model.head
    streams = zip(pipeline.streams, head.widths, strict=True)
    return Header(
        recipe=pipeline.recipe.to_dict(),
        classes=model.classes,
        streams=[_record(stream, width, pipeline.tuned_networks) for stream, width in streams],
        networks=[network.header for network in pipeline.tuned_networks],
        temperatures=[classifier.temperature for classifier in head.classifiers],
        needs=[(kind, name, registry().find(kind, name).package) for kind, name in _needs(model)],
        precision=pipeline.hardware.precision,
        seed=model.seed,
        background=model.background,
        knees=[classifier.knee for classifier in head.classifiers],
        none_scores=[classifier.none_score for classifier in head.classifiers],
        screen=_header(model.screen.model) if model.screen else None,
    )


def _record(stream: LoadedStream, width: int, networks: list[Tuned]) -> StreamRecord:
    component, supplied = stream.backbone.component, stream.backbone.request.supplied
    return StreamRecord(
        layers=stream.layers,
        encoders=len(stream.encoders),
        width=width,
        weights_sha256=stream.backbone.sha256,
        weights_path=str(supplied) if supplied else None,
        network=networks.index(component) if isinstance(component, Tuned) else None,
    )


def _needs(model: Model) -> list[tuple[Kind, str]]:
    """The components that opening the model takes, each once."""
    recipe = model.recipe
    needs: list[tuple[Kind, str]] = [("classifier", recipe.classifier.name)]
    if recipe.none_classifier and any(model.head.none_classifiers):
        needs.append(("classifier", recipe.none_classifier.name))
    for stream in model.pipeline.streams:
        names = {kind: choice.name for kind, choice in stream.spec.choices().items()}
        names["backbone"] = stream.backbone.request.architecture[0]
        needs += names.items()
    return list(dict.fromkeys(needs + (_needs(model.screen.model) if model.screen else [])))


def _tensors(model: Model) -> State:
    pipeline, head = model.pipeline, model.head
    tensors = {"fingerprints": model.fingerprints}
    for n, network in enumerate(pipeline.tuned_networks):
        tensors |= under(f"networks.{n}", network.state)
    for n, backbone in enumerate(pipeline.backbones):
        tensors |= under(f"int8.{n}", backbone.runner.int8_ranges)
    for s, stream in enumerate(pipeline.streams):
        for e, encoder in enumerate(stream.encoders):
            tensors |= under(f"streams.{s}.encoders.{e}", encoder.state)
    for n, calibrated in enumerate(head.classifiers):
        if calibrated.classifier is not None:
            tensors |= under(f"classifiers.{n}", calibrated.classifier.state)
    for n, none in enumerate(head.none_classifiers):
        if none is not None:
            tensors |= under(f"none.{n}", none.state)
    if model.screen:
        tensors |= under("screen", _tensors(model.screen.model))
    return tensors
