"""SigLIP's two towers, by transformers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging

from eventrec.plugin import load_weights
from eventrec_vlm.layers import POOLED, TOKENS


def build(config: dict[str, Any], weights: Path | None) -> Any:
    """Both towers. The file is mapped, so the tower that isn't run is never read."""
    with _quiet(), torch.device("meta"):
        model = AutoModel.from_config(AutoConfig.for_model(**config), dtype=torch.float32)
    for module in model.modules():
        if hasattr(module, "position_ids"):  # no file holds these
            module.position_ids = torch.arange(module.position_ids.shape[1])[None]
    if weights:
        load_weights(model, weights)
    return model.eval()


class ImageTower(nn.Module):
    def __init__(self, tower: nn.Module, layers: Sequence[str]):
        super().__init__()
        self.tower: Any = tower
        self.layers = tuple(layers)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        side = pixels.shape[2] // self.tower.config.patch_size
        x, found = self._embed(pixels, side), {}
        for number, block in enumerate(self.tower.encoder.layers, 1):
            x = found[f"block{number}"] = block(x, None)
        x = found[TOKENS] = self.tower.post_layernorm(x)
        return [
            self.tower.head(x)[..., None, None]
            if name == POOLED
            else found[name].transpose(1, 2).unflatten(2, (side, side))
            for name in self.layers
        ]

    def _embed(self, pixels: Tensor, side: int) -> Any:
        embeddings = self.tower.embeddings
        if isinstance(embeddings.patch_embedding, nn.Conv2d):
            return embeddings(pixels)
        # NaFlex takes patches with their channels last. On a square its positions need no resizing.
        size = self.tower.config.patch_size
        patches = F.unfold(pixels, size, stride=size).unflatten(1, (3, -1)).permute(0, 3, 2, 1)
        return embeddings.patch_embedding(patches.flatten(2)) + embeddings.position_embedding.weight


class TextTower:
    def __init__(self, tower: Any, folder: Path):
        self.tower = tower
        with _quiet():
            self.tokenizer: Any = AutoTokenizer.from_pretrained(folder, local_files_only=True)

    def __call__(self, texts: Sequence[str]) -> Tensor:
        # As in training: lower case, padded to the full length, and no attention mask.
        tokens = self.tokenizer(
            [text.lower() for text in texts],
            padding="max_length",
            padding_side="right",
            truncation=True,
            max_length=self.tower.config.max_position_embeddings,
            return_tensors="pt",
        )
        embeddings: Tensor = self.tower(input_ids=tokens["input_ids"]).pooler_output
        return embeddings


@contextmanager
def _quiet() -> Iterator[None]:
    """transformers warns of its own default configuration."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
