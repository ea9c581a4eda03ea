"""A timm model, with its published preprocessing."""

from collections.abc import Sequence
from pathlib import Path

import timm
from timm.models import get_pretrained_cfg
from torch import nn

from eventrec.plugin import EventrecError, hub_file, read_weights, unknown
from eventrec_timm.describe import describe
from eventrec_timm.tapped import Tapped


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
        self.layers, self.preprocessing = describe(name)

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
