"""SigLIP and SigLIP 2. Describing one doesn't import transformers, which takes seconds."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn

from eventrec.plugin import Preprocessing, Published, TextEncoder, UsageError
from eventrec_vlm import published
from eventrec_vlm.layers import tower_layers
from eventrec_vlm.loading import LOADING
from eventrec_vlm.repository import Repository
from eventrec_vlm.scale import stored_logit_scale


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
        with LOADING:
            from eventrec_vlm.siglip_towers import ImageTower, build

            return ImageTower(build(self.config, weights).vision_model, layers)

    def text_encoder(self, weights: Path | None) -> TextEncoder:
        folder = self.repository.tokenizer_folder()
        with LOADING:
            from eventrec_vlm.siglip_towers import TextTower, build

            return TextTower(build(self.config, weights).text_model, folder)

    def logit_scale(self, weights: Path | None) -> float:
        return stored_logit_scale(weights)


class _Named(Siglip):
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


class Base(_Named):
    """Reads text in many languages."""

    record, sizes = published.SIGLIP2, (12, 768, 12)


class Large(_Named):
    """Reads text in many languages. A photo takes over four times as long as with siglip2."""

    record, sizes = published.SIGLIP2_LARGE, (24, 1024, 16)
