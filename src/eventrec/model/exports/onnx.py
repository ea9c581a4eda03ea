"""A model as one ONNX graph, from pixels to scores. docs/formats.md describes the file."""

import json
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from eventrec.errors import EventrecError, UsageError, reason
from eventrec.files import StrPath, atomic, check_writable
from eventrec.inference.extractor import Batch
from eventrec.inference.views import BUCKETS, decode_side, single_sizes
from eventrec.model.head import Head
from eventrec.model.model import Model
from eventrec.plugin import Preprocessing
from eventrec.terminal import log

FORMAT = 1
MAX_BYTES = 2 * 10**9  # of weights; a protobuf file can't reach 2 GiB
OUTPUTS = ("scores", "closed_scores")


def export(model: Model, output: StrPath, *, force: bool = False) -> None:
    """Write a model of global layers and a linear classifier for ONNX Runtime, in float32."""
    if Path(output).suffix != ".onnx":
        raise UsageError(f"The name of the exported model ends in .onnx, unlike {output}.")
    check_writable(Path(output), force)
    _check_streams(model)
    classifier = f"The classifier {model.recipe.classifier.name}"
    _convert(_Scores(model.head), [torch.rand(2, sum(model.head.widths))], [{}], classifier)
    if model.screen:
        log.info("The screen is left out, so every photo goes through the slower network.")

    graph = _Graph(model)
    if sum(tensor.nbytes for tensor in graph.state_dict().values()) > MAX_BYTES:
        raise EventrecError("The networks are over the 2 GB that one ONNX file can hold.")
    sizes = [single_sizes(each)[-1] for each in graph.inputs]
    examples = [torch.zeros(2, height, width, 3, dtype=torch.uint8) for width, height in sizes]
    free = [{} if each.fixed else {1: "height", 2: "width"} for each in graph.inputs]
    proto = _convert(graph, examples, free, f"The recipe {model.recipe}")
    for key, value in _metadata(model, graph.inputs).items():
        proto.metadata_props.add(key=key, value=json.dumps(value))
    with atomic(Path(output)) as partial:
        partial.write_bytes(proto.SerializeToString())


def _check_streams(model: Model) -> None:
    if model.recipe.views != "single":
        raise UsageError(
            f"The {model.recipe.views} views can't be exported; fit the model with --views single."
        )
    for stream in model.pipeline.streams:
        encoder = stream.spec.choices()["encoder"].name
        if local := [n for n in stream.layers if n in stream.backbone.component.layers.local]:
            raise UsageError(
                f"The encoder {encoder} on the local layer {local[0]} of {stream.backbone.name} "
                "can't be exported; fit a model with only global layers."
            )


class _Scores(nn.Module):
    def __init__(self, head: Head):
        super().__init__()
        self.head = head

    def forward(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        scores = self.head.score_block(vectors)
        return scores.open.float(), scores.closed.float()


class _Graph(nn.Module):
    """It takes a batch (B, H, W, 3) of bytes for each of `inputs`."""

    def __init__(self, model: Model):
        super().__init__()
        self.pipeline, self.scores = model.pipeline, _Scores(model.head)
        backbones = self.pipeline.backbones
        self.networks = nn.ModuleList(backbone.runner.network.build() for backbone in backbones)
        self.inputs = list(dict.fromkeys(each.component.preprocessing for each in backbones))

    def forward(self, *pixels: Tensor) -> tuple[Tensor, Tensor]:
        batch = Batch([], {})
        for backbone, network in zip(self.pipeline.backbones, self.networks, strict=True):
            maps = network(pixels[self.inputs.index(backbone.component.preprocessing)])
            layers = zip(backbone.layers, maps, strict=True)
            batch.maps[backbone] = {name: [layer[:, None]] for name, layer in layers}
        vectors = torch.cat([stream.encode(batch) for stream in self.pipeline.streams], dim=1)
        scores: tuple[Tensor, Tensor] = self.scores(vectors)
        return scores


def _convert(
    module: nn.Module, examples: Sequence[Tensor], free: Sequence[dict[int, str]], what: str
) -> Any:
    """`free` has each input's axes of any length, beside the batch's. Gives ONNX's ModelProto."""
    shapes = torch.export.ShapesCollection()
    for example, axes in zip(examples, free, strict=True):
        shapes[example] = dict.fromkeys([0, *axes], torch.export.Dim.DYNAMIC)
    try:
        with _quietly(), torch.no_grad():
            traced = torch.export.export(module.eval(), tuple(examples), dynamic_shapes=shapes)
            program = torch.onnx.export(
                traced,
                input_names=_input_names(len(examples)),
                output_names=OUTPUTS,
                custom_translation_table=_translations(),
                verbose=False,
            )
    except Exception as error:  # tracing a plugin's code can raise anything
        cause = reason(error.__cause__ or error).split(". ")[0]
        raise EventrecError(
            f"{what} can't be written as an ONNX graph ({cause}); a model of built-in networks "
            "and a linear classifier can."
        ) from error
    return program and program.model_proto


def _translations() -> dict[Callable[..., Any], Callable[..., Any]]:
    """Calibration is in float64, for which ONNX Runtime has no asinh."""
    from onnx import TensorProto
    from onnxscript import opset18 as op

    def asinh(x: Any) -> Any:
        single: Any = op.Cast(x, to=TensorProto.FLOAT)
        result: Any = op.Asinh(single)
        return op.CastLike(result, x)

    return {torch.ops.aten.asinh.default: asinh}


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter reports on its own workings."""
    loggers = [logging.getLogger(name) for name in ("torch", "torch.onnx", "onnxscript", "onnx_ir")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def _input_names(count: int) -> list[str]:
    return ["pixels", *(f"pixels_{number}" for number in range(2, count + 1))]


def _metadata(model: Model, inputs: Sequence[Preprocessing]) -> dict[str, object]:
    def describe(each: Preprocessing) -> dict[str, object]:
        about: dict[str, object] = {"interpolation": each.interpolation}
        if each.fixed:
            return about | {"size": each.size, "crop": each.crop, "squash": each.squash}
        shapes = [side / BUCKETS[0] for side in BUCKETS]
        return about | {"shapes": shapes, "sizes": single_sizes(each)}

    return {
        "format": FORMAT,
        "classes": model.classes,
        "background": model.background,
        "min_score": model.least_score(),
        "decode_side": max(decode_side("single", each) for each in inputs),
        "preprocessing": dict(zip(_input_names(len(inputs)), map(describe, inputs), strict=True)),
    }
