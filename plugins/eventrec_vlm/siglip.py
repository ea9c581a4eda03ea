"""SigLIP and SigLIP 2."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
from torch import nn

from eventrec.plugin import EventrecError, Preprocessing, Published, TextEncoder, UsageError
from eventrec_vlm import published
from eventrec_vlm.blocks import ACTIVATIONS, Shape
from eventrec_vlm.layers import tower_layers
from eventrec_vlm.prepared import Prepared
from eventrec_vlm.repository import Repository
from eventrec_vlm.scale import stored_logit_scale
from eventrec_vlm.siglip_towers import ImageTail, ImageTower, TextShape, TextTower, VisionShape
from eventrec_vlm.tokenizing import Tokenizer, gemma_tokenizer, transformers_tokenizer


class Siglip:
    """The layers are each block's patch tokens, `tokens` (the last, normalised) and `pooled`."""

    def __init__(self, name: str, /):
        self.repository = Repository(name, "siglip")
        self.config = self.repository.json("config.json")
        if (kind := self.config.get("model_type")) not in ("siglip", "siglip2"):
            raise UsageError(f"{name} is a model of the type '{kind}', not a SigLIP.")
        vision = self.config.get("vision_config", {})
        self.layers = tower_layers(vision.get("num_hidden_layers", 12))
        self.preprocessing = self._preprocessing(vision)

    def _preprocessing(self, vision: dict[str, Any]) -> Preprocessing:
        given = self.repository.json("preprocessor_config.json", "processor_config.json")
        given, usual = given.get("image_processor", given), published.SIGLIP_INPUT
        size = vision.get("image_size", 224)
        if self.config["model_type"] == "siglip2":  # NaFlex takes any shape; it gets a square
            size = math.isqrt(vision.get("num_patches", 256)) * vision.get("patch_size", 16)
        return replace(
            usual,
            mean=tuple(given.get("image_mean", usual.mean)),
            std=tuple(given.get("image_std", usual.std)),
            size=size,
            interpolation="bicubic" if given.get("resample") == 3 else "bilinear",
        )

    def weights(self) -> Path:
        return self.repository.file("model.safetensors", "pytorch_model.bin")

    def network(self, layers: Sequence[str], weights: Path | None) -> nn.Module:
        return ImageTower(self._vision_shape(), layers, weights)

    def tail(self, after: str, weights: Path | None) -> nn.Module:
        return ImageTail(self._vision_shape(), 1 + self.layers.local.index(after), weights)

    def _vision_shape(self) -> VisionShape:
        naflex = self.config["model_type"] == "siglip2"
        shape = self._shape("vision_config", VisionShape)
        return replace(shape, image_size=self.preprocessing.size, naflex=naflex)

    def text_encoder(self, weights: Path | None) -> TextEncoder:
        shape = self._shape("text_config", TextShape)
        tokenize, tower = self._tokenizer(shape.max_position_embeddings), TextTower(shape, weights)
        return lambda texts: tower(tokenize(texts))

    def _tokenizer(self, length: int) -> Tokenizer:
        return transformers_tokenizer(self.repository.tokenizer_folder(), length)

    def _shape[AnyShape: Shape](self, tower: str, kind: type[AnyShape]) -> AnyShape:
        try:
            shape = msgspec.convert(self.config.get(tower, {}), kind)
            if shape.hidden_act not in ACTIVATIONS:
                raise ValueError(f"the activation {shape.hidden_act}")
        except ValueError as error:
            name = self.repository.name
            raise UsageError(f"The {tower} of {name} is not a SigLIP's ({error}).") from None
        return shape

    def logit_scale(self, weights: Path | None) -> float:
        return stored_logit_scale(weights)


class _Named(Siglip, Prepared):
    """Described here, so that listing its layers needs no download."""

    record: Published
    sizes: tuple[int, int, int]  # depth, width, attention heads

    def __init__(self) -> None:
        self.repository = Repository.pinned(self.record, "siglip", published.SIGLIP2_TOKENIZER)
        depth, width, heads = self.sizes
        self.layers, self.preprocessing = tower_layers(depth), self.record.preprocessing
        tower = {
            "num_hidden_layers": depth,
            "hidden_size": width,
            "intermediate_size": 4 * width,
            "num_attention_heads": heads,
        }
        self.config = {
            "model_type": "siglip",
            "vision_config": tower | {"image_size": self.preprocessing.size},
            "text_config": tower | {"vocab_size": 256_000},
        }

    def _tokenizer(self, length: int) -> Tokenizer:
        try:
            return gemma_tokenizer(self.repository.file("tokenizer.model"), length)
        except EventrecError as error:
            try:  # a machine with no network may have the tokenizer in its other form
                return super()._tokenizer(length)
            except EventrecError:
                raise error from None


class Base(_Named):
    """Reads text in many languages."""

    record, sizes = published.SIGLIP2, (12, 768, 12)


class Large(_Named):
    """Reads text in many languages. A photo takes over four times as long as with siglip2."""

    record, sizes = published.SIGLIP2_LARGE, (24, 1024, 16)
