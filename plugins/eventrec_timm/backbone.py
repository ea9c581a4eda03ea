"""A timm model, with its published preprocessing."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import timm
import torch
from timm.models import get_pretrained_cfg
from torch import nn

from eventrec.plugin import (
    EventrecError,
    Layers,
    Preprocessing,
    hub_file,
    read_weights,
    unknown,
)
from eventrec_timm.tapped import FEATURES, LOGITS, POOLED, Tapped


class Timm:
    """The layers are timm's feature modules, then `features` (the last map, or a ViT's patch
    tokens), `pooled` (the classifier's input) and `logits`.
    """

    def __init__(self, name: str, /):
        architecture, _, tag = name.partition(".")
        if not timm.is_model(architecture):
            raise unknown("timm model", architecture, timm.list_models())
        tagged = [item for item in timm.list_pretrained() if item.startswith(f"{architecture}.")]
        if tag and name not in tagged:
            raise unknown("timm model", name, tagged)
        self.name = name
        self.layers, self.preprocessing = _describe(name)

    def weights(self) -> Path:
        config = get_pretrained_cfg(self.name)
        if not (config and config.hf_hub_id):
            raise EventrecError(f"timm has no weights for {self.name}; pass a file with --weights.")
        return hub_file(config.hf_hub_id)

    def network(self, layers: Sequence[str], weights: Path | None) -> nn.Module:
        if weights is None:
            return Tapped(timm.create_model(self.name), layers)
        # Through timm's loader, which knows how each family's published files are laid out.
        source = {"state_dict": read_weights(weights)}
        try:
            model = timm.create_model(self.name, pretrained=True, pretrained_cfg_overlay=source)
        except (RuntimeError, KeyError) as error:
            detail = " ".join(str(error).split())[:200]
            raise EventrecError(f"{weights} holds no weights for {self.name} ({detail}).") from None
        return Tapped(model, layers)


@cache
def _describe(name: str) -> tuple[Layers, Preprocessing]:
    with torch.device("meta"):  # the structure alone
        model: Any = timm.create_model(name)
    info = getattr(model, "feature_info", [])
    modules = dict(model.named_modules())
    strides = {
        item["module"]: item["reduction"]
        for item in getattr(info, "info", info)
        if item["module"] and item["module"] in modules
    }
    stages = {stride: layer for layer, stride in strides.items()}
    layers = Layers(
        local=tuple(dict.fromkeys([*strides, FEATURES])),
        pooled=(POOLED, LOGITS) if model.num_classes else (POOLED,),
        usual_local=FEATURES,
        usual_global=POOLED,
        stages=tuple(stages.values()) if len(stages) > 1 else (),
    )
    config = model.pretrained_cfg
    height, width = config["input_size"][1:]
    fixed = config.get("fixed_input_size", False)
    preprocessing = Preprocessing(
        mean=tuple(config["mean"]),
        std=tuple(config["std"]),
        size=max(height, width),
        interpolation=config["interpolation"],
        fixed=fixed,
        crop=min(1.0, config.get("crop_pct") or 0.875),
        squash=config.get("crop_mode") in ("squash", "border"),
    )
    return layers, preprocessing
