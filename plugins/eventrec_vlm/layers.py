"""The layer names that all image towers here share."""

from eventrec.plugin import Layers

TOKENS, POOLED = "tokens", "pooled"


def tower_layers(depth: int) -> Layers:
    """Each block's patch tokens, the last of them normalised, and the photo's embedding."""
    blocks = [f"block{number}" for number in range(1, depth + 1)]
    frozen = blocks[-2] if depth > 1 else None
    return Layers((*blocks, TOKENS), (POOLED,), TOKENS, POOLED, usual_frozen=frozen)
