"""open_clip's models. Describing one doesn't import open_clip, which takes seconds."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn

from eventrec.plugin import TextEncoder, UsageError
from eventrec_vlm import published
from eventrec_vlm.clip_text import ClipText
from eventrec_vlm.layers import tower_layers
from eventrec_vlm.loading import LOADING
from eventrec_vlm.prepared import Prepared
from eventrec_vlm.repository import Repository
from eventrec_vlm.scale import stored_logit_scale
from eventrec_vlm.tokenizing import clip_tokenizer, is_english

CONFIG = "open_clip_config.json"


class OpenClip:
    """NAME is a folder, a name on the hub, or open_clip's own MODEL.TAG.

    The layers are each block's patch tokens (for open_clip's own ViTs), `tokens` (the last
    map, normalised) and `pooled`.
    """

    def __init__(self, name: str, /):
        if not Path(name).is_absolute() and "/" not in name:
            from eventrec_vlm.openclip_towers import hub_name

            name = hub_name(name)
        self.repository = Repository(name, "open-clip")
        config = self.repository.json(CONFIG)
        if "vision_cfg" not in config.get("model_cfg", {}):
            raise UsageError(f"The {CONFIG} of {name} describes no image tower.")
        self.config: dict[str, Any] = config["model_cfg"]
        vision, given = self.config["vision_cfg"], config.get("preprocess_cfg", {})
        depth, size = vision.get("layers", 12), vision.get("image_size", 224)
        own_vit = isinstance(depth, int) and not vision.get("timm_model_name")
        self.layers, usual = tower_layers(depth if own_vit else 0), published.CLIP_INPUT
        self.preprocessing = replace(
            usual,
            mean=tuple(given.get("mean", usual.mean)),
            std=tuple(given.get("std", usual.std)),
            size=size if isinstance(size, int) else size[0],
            interpolation="bilinear" if given.get("interpolation") == "bilinear" else "bicubic",
            squash=given.get("resize_mode", "shortest") != "shortest",
        )

    def weights(self) -> Path:
        return self.repository.file("open_clip_model.safetensors", "open_clip_pytorch_model.bin")

    def network(self, layers: Sequence[str], weights: Path | None) -> nn.Module:
        with LOADING:
            from eventrec_vlm.openclip_towers import ImageTower, build

            return ImageTower(build(self.config, weights).visual, layers)

    def text_encoder(self, weights: Path | None) -> TextEncoder:
        with LOADING:
            from eventrec_vlm.openclip_towers import build, tokenizer

            tokenize, model = tokenizer(self.config, self.repository), build(self.config, weights)
        return lambda texts: model.encode_text(tokenize(list(texts)))

    def logit_scale(self, weights: Path | None) -> float:
        return stored_logit_scale(weights)


class B32(OpenClip, Prepared):
    """Reads English."""

    def __init__(self) -> None:
        record = published.CLIP_B32
        self.repository = Repository.pinned(record, "open-clip", {})  # open_clip has its tokenizer
        self.layers, self.preprocessing = tower_layers(12), record.preprocessing
        self.config = {
            "embed_dim": 512,
            "quick_gelu": True,
            "vision_cfg": {"patch_size": 32},
            "text_cfg": {},
        }

    def text_encoder(self, weights: Path | None) -> TextEncoder:
        tokenize, tower = clip_tokenizer(), ClipText(weights or self.weights())
        return lambda texts: tower(tokenize(list(texts)))

    def knows_words(self, texts: Sequence[str]) -> list[bool]:
        return list(map(is_english, texts))
