"""Files of seeded random weights. They time and check a network where no real ones can be had."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn

BACKBONES = ("siglip2", "clip-b32", "vgg16-imagenet", "timm:resnet50")


def seeded_weights(backbone: str, folder: Path) -> Path:
    """For --weights. SigLIP's file has only the image tower."""
    torch.manual_seed(0)
    path = folder / f"{backbone.replace(':', '-')}.safetensors"
    save_file({name: t.contiguous() for name, t in _model(backbone).state_dict().items()}, path)
    return path


def _model(backbone: str) -> nn.Module:
    model: nn.Module
    if backbone == "siglip2":
        from transformers import SiglipVisionConfig, SiglipVisionModel

        tower = SiglipVisionModel(SiglipVisionConfig())
        model = nn.ModuleDict({"vision_model": getattr(tower, "vision_model", tower)})
    elif backbone == "clip-b32":
        import open_clip

        model = open_clip.create_model("ViT-B-32-quickgelu")
    else:
        import timm

        model = timm.create_model(backbone.removeprefix("timm:").removesuffix("-imagenet"))
    return model
