"""The text tower of CLIP B/32, from weights in open_clip's format."""

from pathlib import Path

import torch
from torch import Tensor, nn

from eventrec.plugin import EventrecError, State, read_weights
from eventrec_vlm.blocks import Encoder, Shape

SHAPE = Shape(12, 512, 2048, 8, "quick_gelu", layer_norm_eps=1e-5)
_PARTS = {
    "layer_norm1": "ln_1",
    "self_attn.out_proj": "attn.out_proj",
    "layer_norm2": "ln_2",
    "mlp.fc1": "mlp.c_fc",
    "mlp.fc2": "mlp.c_proj",
}


class ClipText(nn.Module):
    def __init__(self, weights: Path):
        super().__init__()
        with torch.device("meta"):
            self.encoder, self.ln_final = Encoder(SHAPE, causal=True), SHAPE.norm()
        stored = read_weights(weights)
        try:
            self.load_state_dict(_renamed(stored), assign=True)
            self.tokens = stored["token_embedding.weight"]
            self.positions = stored["positional_embedding"].float()
            self.projection = stored["text_projection"].float()
        except KeyError, RuntimeError:
            raise EventrecError(f"{weights} holds the weights of another architecture.") from None

    def forward(self, ids: Tensor) -> Tensor:
        """(B, N) -> (B, C), from the token that ends each text. It can't see what follows it."""
        ends = ids.argmax(1)  # that token has the highest number
        length = int(ends.max()) + 1
        tokens = self.encoder(self.tokens[ids[:, :length]] + self.positions[:length])
        last: Tensor = self.ln_final(tokens[torch.arange(len(ids)), ends])
        return last @ self.projection


def _renamed(stored: State) -> State:
    state = {}
    for kind in ("weight", "bias"):
        state[f"ln_final.{kind}"] = stored[f"ln_final.{kind}"]
        for number in range(SHAPE.num_hidden_layers):
            ours, theirs = f"encoder.layers.{number}", f"transformer.resblocks.{number}"
            for part, name in _PARTS.items():
                state[f"{ours}.{part}.{kind}"] = stored[f"{theirs}.{name}.{kind}"]
            together = stored[f"{theirs}.attn.in_proj_{kind}"]
            for letter, third in zip("qkv", together.chunk(3), strict=True):
                state[f"{ours}.self_attn.{letter}_proj.{kind}"] = third
    return {name: tensor.float() for name, tensor in state.items()}
