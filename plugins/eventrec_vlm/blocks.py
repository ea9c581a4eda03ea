"""A transformer's blocks, in torch alone: importing transformers or open_clip takes seconds.

Parameters have the names that transformers gives them, as published files do.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "gelu_pytorch_tanh": partial(F.gelu, approximate="tanh"),
    "gelu": F.gelu,
    "quick_gelu": lambda x: x * (1.702 * x).sigmoid(),
}


@dataclass(frozen=True)
class Shape:
    """The defaults are those of transformers' configuration for SigLIP."""

    num_hidden_layers: int = 12
    hidden_size: int = 768
    intermediate_size: int = 3072
    num_attention_heads: int = 12
    hidden_act: str = "gelu_pytorch_tanh"
    layer_norm_eps: float = 1e-6

    def norm(self) -> nn.LayerNorm:
        return nn.LayerNorm(self.hidden_size, self.layer_norm_eps)


class Encoder(nn.Module):
    def __init__(self, shape: Shape, causal: bool = False):
        super().__init__()
        self.layers = nn.ModuleList(Block(shape, causal) for _ in range(shape.num_hidden_layers))

    def forward(self, tokens: Tensor) -> Tensor:
        for block in self.layers:
            tokens = block(tokens)
        return tokens


class Block(nn.Module):
    def __init__(self, shape: Shape, causal: bool):
        super().__init__()
        self.layer_norm1, self.self_attn = shape.norm(), Attention(shape, causal)
        self.layer_norm2, self.mlp = shape.norm(), Mlp(shape)

    def forward(self, tokens: Tensor) -> Tensor:
        """(B, N, C) -> (B, N, C)."""
        attended: Tensor = self.self_attn(self.layer_norm1(tokens))
        tokens = tokens + attended
        change: Tensor = self.mlp(self.layer_norm2(tokens))
        return tokens + change


class Attention(nn.Module):
    def __init__(self, shape: Shape, causal: bool):
        super().__init__()
        self.heads, self.causal, width = shape.num_attention_heads, causal, shape.hidden_size
        self.k_proj, self.v_proj = Dense(width, width), Dense(width, width)
        self.q_proj, self.out_proj = Dense(width, width), Dense(width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = (
            project(tokens).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for project in (self.q_proj, self.k_proj, self.v_proj)
        )
        mixed = F.scaled_dot_product_attention(query, key, value, is_causal=self.causal)
        result: Tensor = self.out_proj(mixed.transpose(1, 2).flatten(2))
        return result


class Mlp(nn.Module):
    def __init__(self, shape: Shape):
        super().__init__()
        self.fc1 = Dense(shape.hidden_size, shape.intermediate_size)
        self.fc2 = Dense(shape.intermediate_size, shape.hidden_size)
        self.activation = ACTIVATIONS[shape.hidden_act]

    def forward(self, tokens: Tensor) -> Tensor:
        result: Tensor = self.fc2(self.activation(self.fc1(tokens)))
        return result


class Dense(nn.Linear):
    """Its weights come from a file. Drawing them, even on the meta device, imports SymPy."""

    def reset_parameters(self) -> None:
        pass


class Table(nn.Module):
    """An embedding. Torch's own takes a second to initialise on the meta device."""

    def __init__(self, rows: int, width: int):
        super().__init__()
        self.weight = nn.Parameter(torch.empty(rows, width))
