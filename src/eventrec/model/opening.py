"""From a recipe and a job's options to a pipeline."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from eventrec.errors import EventrecError, UsageError, explain_gpu_memory, listed, unknown
from eventrec.inference.backbone import BackboneRequest, LoadedBackbone, load_backbone
from eventrec.inference.hardware import Hardware
from eventrec.inference.options import RunOptions, Weights
from eventrec.model.pipeline import Pipeline
from eventrec.model.stream import LoadedStream
from eventrec.photos.find import must_exist
from eventrec.plugin import Encoder, State
from eventrec.plugin.weights import store
from eventrec.recipes.components import create, layers_of
from eventrec.recipes.recipe import Precision, Recipe, Stream
from eventrec.recipes.tuned import Tuned, is_tuned_file


@dataclass(frozen=True)
class SavedStream:
    """What a model file holds of one stream."""

    network: Tuned | None = None
    weights_path: str | None = None  # of a file given with --weights
    weights_sha256: str | None = None
    int8_ranges: State = field(default_factory=dict)
    encoders: Sequence[State] = ()


def open_pipeline(
    recipe: Recipe,
    options: RunOptions,
    saved: Sequence[SavedStream] = (),
    fitted_in: Precision | None = None,
) -> Pipeline:
    """Make the components, and find the weights. A saved model also gives the last two."""
    hardware = Hardware.choose(options.device, options.precision, fitted_in or recipe.precision)
    supplied = weights_by_name(recipe, options.weights)
    is_new = not saved
    saved = saved or [SavedStream() for _ in recipe.streams]
    taps = [create("tap", spec.choices()["tap"]) for spec in recipe.streams]
    layers = [
        list(tap.select(stored.network.layers if stored.network else layers_of(spec)))
        for tap, spec, stored in zip(taps, recipe.streams, saved, strict=True)
    ]
    backbones: dict[int, LoadedBackbone] = {}
    for numbers in recipe.streams_by_backbone():
        wanted = list(dict.fromkeys(layer for n in numbers for layer in layers[n]))
        request = _request(recipe.streams[numbers[0]], wanted, saved[numbers[0]], supplied)
        backbones |= dict.fromkeys(numbers, load_backbone(request, hardware))
    streams = [
        LoadedStream(
            spec=spec,
            backbone=backbones[n],
            tap=taps[n],
            layers=layers[n],
            normalizer=create("normalizer", spec.choices()["normalizer"]),
            sample_size=_encoder(spec, {}, hardware).sample_size,
            encoders=[_encoder(spec, state, hardware) for state in saved[n].encoders],
        )
        for n, spec in enumerate(recipe.streams)
    ]
    pipeline = Pipeline(recipe, options, streams, time.time_ns())
    return _with_shipped_ranges(pipeline) if is_new or options.precision == "int8" else pipeline


def _with_shipped_ranges(pipeline: Pipeline) -> Pipeline:
    """In int8, if that was asked for. Under `auto` it is too, if every stream is fit for it."""
    hardware, streams = pipeline.hardware, pipeline.streams
    ready = [
        stream
        for stream in streams
        if stream.backbone.prepared.int8_ranges
        and (stream.spec.keep_text or not stream.spec.finetune)
    ]
    if hardware.precision != "int8":
        # A map with a grid loses far more in int8 than a global layer does.
        only_global = all(set(s.layers) <= set(s.backbone.component.layers.pooled) for s in ready)
        is_open = hardware.auto and pipeline.recipe.precision is None
        if not (
            is_open and hardware.gains_from_int8 and len(ready) == len(streams) and only_global
        ):
            return pipeline
    hardware = replace(hardware, precision="int8")
    shipped = {stream.backbone: stream.backbone.prepared.int8_ranges for stream in ready}
    return pipeline.with_backbones(
        {
            backbone: backbone.running_in(hardware, backbone.runner.int8_ranges or ranges)
            for backbone, ranges in shipped.items()
        }
    )


def check_options(recipe: Recipe, options: RunOptions) -> None:
    """Refuse wrong options at once, for a job that has long work to do before it opens one."""
    Hardware.choose(options.device, options.precision)
    weights_by_name(recipe, options.weights)


def open_unlabelled(recipe: Recipe, options: RunOptions) -> Pipeline:
    """For a job that has no training photos."""
    refuse_finetuning(recipe)
    pipeline = open_pipeline(recipe, options)
    refuse_int8_without_ranges(pipeline)
    return pipeline


def refuse_finetuning(recipe: Recipe) -> None:
    if recipe.finetune:
        raise UsageError("Fine-tuning needs labels; fit with `eventrec run`, then use --model.")


def refuse_int8_without_ranges(pipeline: Pipeline) -> None:
    """For --precision int8. A recipe's own int8 gives way to `auto` instead."""
    has_ranges = any(backbone.runner.int8_ranges for backbone in pipeline.backbones)
    if pipeline.options.precision == "int8" and not has_ranges:
        raise UsageError(
            f"For {pipeline.backbones[0].name}, int8 is calibrated on training photos; fit a model "
            "with `eventrec run --precision int8`, or drop --precision."
        )


def weights_by_name(recipe: Recipe, weights: Weights) -> dict[str, Path]:
    """The user's files for this recipe's backbones, checked."""
    names = list(dict.fromkeys(stream.backbone.name for stream in recipe.streams))
    if weights is None:
        return {}
    if not isinstance(weights, Mapping):
        if len(names) > 1:
            raise UsageError(f"Say which of {listed(names)} the weights are for: BACKBONE=PATH.")
        weights = {names[0]: weights}
    for name, path in weights.items():
        if name not in names:
            raise unknown("backbone in this recipe", name, names)
        must_exist(Path(path))
    return {name: Path(path).absolute() for name, path in weights.items()}


def _request(
    spec: Stream, layers: list[str], saved: SavedStream, supplied: Mapping[str, Path]
) -> BackboneRequest:
    name = spec.backbone.name
    if saved.network:
        component = saved.network
    elif is_tuned_file(name):
        component = Tuned.read(Path(name))
    else:
        component = create("backbone", spec.backbone)
    weights = supplied.get(name) or _weights_fitted_with(name, saved.weights_path)
    options = spec.backbone.options
    return BackboneRequest(
        name, options, component, layers, weights, saved.weights_sha256, saved.int8_ranges
    )


def _weights_fitted_with(name: str, path: str | None) -> Path | None:
    if path is None:
        return None
    if Path(path).exists():
        return Path(path)
    if not store.recall(name):  # `eventrec weights add` may have kept a copy
        raise EventrecError(
            f"The model was fitted with the weights in {path}, which is gone; "
            f"say where that file is with --weights {name}=PATH."
        )
    return None


@explain_gpu_memory()
def _encoder(spec: Stream, state: State, hardware: Hardware) -> Encoder:
    encoder: Encoder = create("encoder", spec.choices()["encoder"])
    if state:
        encoder.state = {name: tensor.to(hardware.device) for name, tensor in state.items()}
    return encoder
