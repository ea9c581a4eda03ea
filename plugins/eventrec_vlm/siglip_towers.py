"""SigLIP's two towers, from a configuration and weights in transformers' format."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eventrec.plugin import load_weights
from eventrec_vlm.blocks import Dense, Encoder, Mlp, Shape, Table
from eventrec_vlm.layers import POOLED, TOKENS


@dataclass(frozen=True)
class VisionShape(Shape):
    image_size: int = 224
    patch_size: int = 16
    naflex: bool = False  # its patches are embedded by a dense layer, with their channels last


@dataclass(frozen=True)
class TextShape(Shape):
    vocab_size: int = 32_000
    max_position_embeddings: int = 64
    projection_size: int | None = None


class ImageTower(nn.Module):
    def __init__(self, shape: VisionShape, layers: Sequence[str], weights: Path | None):
        super().__init__()
        self.layers = tuple(layers)
        with torch.device("meta"):
            self.tower = _Vision(shape)
        _fill(self.tower, "vision_model.", weights)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        side = pixels.shape[2] // self.tower.embeddings.patch_size
        x, found = self.tower.embeddings(pixels), {}
        for number, block in enumerate(self.tower.encoder.layers, 1):
            x = found[f"block{number}"] = block(x)
        x = found[TOKENS] = self.tower.post_layernorm(x)
        return [
            self.tower.head(x)[..., None, None]
            if name == POOLED
            else found[name].transpose(1, 2).unflatten(2, (side, side))
            for name in self.layers
        ]


class ImageTail(nn.Module):
    """The image tower without its first `skipped` local layers."""

    def __init__(self, shape: VisionShape, skipped: int, weights: Path | None):
        super().__init__()
        self.tower = ImageTower(shape, (), weights).tower
        del self.tower.embeddings
        blocks = self.tower.encoder.layers
        for number in range(min(skipped, len(blocks))):
            blocks[number] = nn.Identity()
        if skipped > len(blocks):
            self.tower.add_module("post_layernorm", nn.Identity())

    def forward(self, tokens: Tensor) -> Tensor:
        """(B, N, C) -> (B, C)."""
        pooled: Tensor = self.tower.head(self.tower.post_layernorm(self.tower.encoder(tokens)))
        return pooled


class TextTower(nn.Module):
    def __init__(self, shape: TextShape, weights: Path | None):
        super().__init__()
        width = shape.hidden_size
        with torch.device("meta"):
            tokens = Table(shape.vocab_size, width)
            positions = Table(shape.max_position_embeddings, width)
            self.embeddings = nn.ModuleDict(
                {"token_embedding": tokens, "position_embedding": positions}
            )
            self.encoder, self.final_layer_norm = Encoder(shape), shape.norm()
            self.head = Dense(width, shape.projection_size or width)
        _fill(self, "text_model.", weights)

    def forward(self, ids: Tensor) -> Tensor:
        """(B, N) -> (B, C). As in training, texts are padded to the full length, with no mask."""
        tokens, positions = (table.get_parameter("weight") for table in self.embeddings.values())
        last = self.encoder(tokens[ids] + positions)[:, -1]
        embeddings: Tensor = self.head(self.final_layer_norm(last))
        return embeddings


class _Vision(nn.Module):
    def __init__(self, shape: VisionShape):
        super().__init__()
        self.embeddings, self.encoder = _Patches(shape), Encoder(shape)
        self.post_layernorm, self.head = shape.norm(), _Pooling(shape)


class _Patches(nn.Module):
    def __init__(self, shape: VisionShape):
        super().__init__()
        size, width = shape.patch_size, shape.hidden_size
        self.patch_size = size
        self.patch_embedding = (
            nn.Linear(3 * size * size, width) if shape.naflex else nn.Conv2d(3, width, size, size)
        )
        self.position_embedding = Table((shape.image_size // size) ** 2, width)

    def forward(self, pixels: Tensor) -> Tensor:
        """(B, 3, H, W) -> (B, N, C). On a square, NaFlex's positions need no resizing."""
        if isinstance(self.patch_embedding, nn.Conv2d):
            tokens = self.patch_embedding(pixels).flatten(2).transpose(1, 2)
        else:
            patches = F.unfold(pixels, self.patch_size, stride=self.patch_size)
            channels_last = patches.unflatten(1, (3, -1)).permute(0, 3, 2, 1)
            tokens = self.patch_embedding(channels_last.flatten(2))
        return torch.add(tokens, self.position_embedding.weight)


class _Pooling(nn.Module):
    """One learned query attends to the tokens."""

    def __init__(self, shape: VisionShape):
        super().__init__()
        self.probe = nn.Parameter(torch.empty(1, 1, shape.hidden_size))
        self.attention = nn.MultiheadAttention(shape.hidden_size, shape.num_attention_heads)
        self.layernorm, self.mlp = shape.norm(), Mlp(shape)

    def forward(self, tokens: Tensor) -> Tensor:
        """(B, N, C) -> (B, C).

        With one query, the keys' weights can be applied to it, and the values' to the mean of the
        tokens. That spares projecting every token twice.
        """
        attention = self.attention
        to_query, to_keys, to_values = attention.in_proj_weight.chunk(3)
        query_bias, _, value_bias = attention.in_proj_bias.chunk(3)  # softmax ignores the keys'
        by_head = (attention.num_heads, attention.head_dim, -1)
        query = F.linear(self.probe[0], to_query, query_bias) * attention.head_dim**-0.5
        directions = (query.reshape(by_head) * to_keys.reshape(by_head)).sum(1)  # (heads, C)
        means = (tokens @ directions.T).softmax(1).transpose(1, 2) @ tokens  # (B, heads, C)
        values = means.transpose(0, 1) @ to_values.reshape(by_head).transpose(1, 2)
        pooled: Tensor = attention.out_proj(values.transpose(0, 1).flatten(1) + value_bias)
        change: Tensor = self.mlp(self.layernorm(pooled))
        return pooled + change


def _fill(tower: nn.Module, prefix: str, weights: Path | None) -> None:
    """The file is mapped, so the other tower is never read."""
    if weights:
        load_weights(
            tower, weights, lambda n: n.removeprefix(prefix) if n.startswith(prefix) else None
        )
    tower.eval()
