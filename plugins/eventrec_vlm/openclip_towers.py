"""An open_clip model's two towers."""

import json
import logging
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import open_clip
from torch import Tensor, nn

from eventrec.plugin import EventrecError, read_weights, unknown, without_telemetry
from eventrec_vlm.layers import POOLED, TOKENS
from eventrec_vlm.repository import Repository


def hub_name(name: str) -> str:
    """Where the hub keeps open_clip's MODEL.TAG."""
    places = {
        f"{model}.{tag}": open_clip.get_pretrained_cfg(model, tag).get("hf_hub", "")
        for model, tag in open_clip.list_pretrained()
    }
    if not places.get(name):
        raise unknown("open_clip model", name, filter(places.get, places))
    return str(places[name].rpartition("/")[0])


def build(config: dict[str, Any], weights: Path | None) -> Any:
    with _described(config) as name:
        model = open_clip.create_model(name, load_weights=False, pretrained_text=False)
    if weights:
        stored = {k: t for k, t in read_weights(weights).items() if not k.startswith("logit_")}
        try:
            missing = model.load_state_dict(stored, strict=False).missing_keys
            fault = next((f"it has no {k}" for k in missing if not k.startswith("logit_")), None)
        except RuntimeError:
            fault = "its tensors have other shapes"
        if fault:
            raise EventrecError(f"{weights} holds the weights of another architecture: {fault}.")
    return model.eval()


def tokenizer(config: dict[str, Any], repository: Repository) -> Any:
    if config.get("text_cfg", {}).get("hf_tokenizer_name"):
        return open_clip.get_tokenizer(f"local-dir:{repository.tokenizer_folder()}")
    with _described(config) as name:
        return open_clip.get_tokenizer(name)


@contextmanager
def _described(config: dict[str, Any]) -> Iterator[str]:
    """open_clip reads a configuration only from a folder, and warns that it has no weights."""
    chatter = logging.getLogger("open_clip")
    level = chatter.level
    chatter.setLevel(logging.ERROR)
    try:
        with tempfile.TemporaryDirectory() as folder, without_telemetry():
            Path(folder, "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
            yield f"local-dir:{folder}"
    finally:
        chatter.setLevel(level)


class ImageTower(nn.Module):
    def __init__(self, tower: Any, layers: Sequence[str]):
        super().__init__()
        self.tower: Any = tower
        self.layers = tuple(layers)
        if self.layers == (POOLED,) and _pools_its_class_token(tower):
            # The last MLP then needs only that token. Its output is added to every token.
            last_norm = self.tower.transformer.resblocks[-1].ln_2
            last_norm.register_forward_hook(lambda _module, _inputs, tokens: tokens[:, :1])

    def forward(self, pixels: Tensor) -> list[Tensor]:
        if self.layers == (POOLED,):
            return [self.tower(pixels)[..., None, None]]
        blocks = any(name.startswith("block") for name in self.layers)
        given = self.tower.forward_intermediates(
            pixels, indices=None if blocks else 1, normalize_intermediates=not blocks
        )
        maps = given["image_intermediates"]
        found = {f"block{number}": layer for number, layer in enumerate(maps, 1)}
        found[TOKENS] = self._normalised(maps[-1]) if blocks else maps[-1]
        found[POOLED] = given["image_features"][..., None, None]
        return [found[name] for name in self.layers]

    def _normalised(self, tokens: Tensor) -> Any:
        return self.tower.ln_post(tokens.movedim(1, 3)).movedim(3, 1)


def _pools_its_class_token(tower: Any) -> bool:
    is_plain = isinstance(tower, open_clip.transformer.VisionTransformer) and not tower.attn_pool
    return bool(is_plain and tower.pool_type == "tok")
