"""A timm model's layers and preprocessing, found by running it on shapes alone."""

from functools import cache
from typing import Any

import timm
import torch

from eventrec.plugin import Layers, Preprocessing
from eventrec_timm.tapped import FEATURES, LOGITS, POOLED, Tapped


@cache
def describe(name: str) -> tuple[Layers, Preprocessing]:
    with torch.device("meta"):
        model: Any = timm.create_model(name).eval()
    config, modules = model.pretrained_cfg, dict(model.named_modules())
    info = getattr(model, "feature_info", [])
    declared = {i["module"]: i for i in getattr(info, "info", info) if i["module"] in modules}
    declared.pop("", None)
    channels = {layer: item["num_chs"] for layer, item in declared.items()}
    channels[FEATURES] = model.num_features
    network, size = Tapped(model, list(channels)), max(config["input_size"][1:])

    # A whole photo's sides are multiples of 16. Some networks refuse those that aren't multiples
    # of 32, although timm doesn't mark their input size as fixed. So try one.
    odd = size // 32 * 32 + 16
    shapes = None if config.get("fixed_input_size") else _shapes(network, odd, odd + 32)
    fixed = shapes is None
    shapes = shapes or _shapes(network, size, size)
    if shapes:
        # Some declared modules never run, or give something other than a grid of the photo.
        local = [n for n, s in shapes.items() if s[:2] == (1, channels[n]) and s[2] > 1]
    else:
        local = list(channels)
    local = local or [FEATURES]
    stages = {declared[layer]["reduction"]: layer for layer in local if layer in declared}
    layers = Layers(
        local=tuple(local),
        pooled=(POOLED, LOGITS) if model.num_classes else (POOLED,),
        usual_local=local[-1],
        usual_global=POOLED,
        stages=tuple(stages.values()) if len(stages) > 1 else (),
    )
    preprocessing = Preprocessing(
        mean=tuple(config["mean"]),
        std=tuple(config["std"]),
        size=size,
        interpolation=config["interpolation"],
        fixed=fixed,
        crop=min(1.0, config.get("crop_pct") or 0.875),
        squash=config.get("crop_mode") in ("squash", "border"),
    )
    return layers, preprocessing


def _shapes(network: Tapped, height: int, width: int) -> dict[str, torch.Size] | None:
    """The shape of each layer's map, or None if the network refuses an input of this size."""
    try:
        with torch.device("meta"), torch.no_grad():
            maps = network.maps(torch.empty(1, 3, height, width))
    except RuntimeError, AssertionError, ValueError:
        return None
    return {name: layer.shape for name, layer in maps.items()}
