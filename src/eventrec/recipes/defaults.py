"""The components for whatever a recipe leaves out. The recipe `default` names them."""

import tomllib
from functools import cache

import msgspec

from eventrec.plugin.registry import registry

DEFAULT_RECIPE = "default"
MIN_SCORE = 0.3  # that a label needs


class Defaults(msgspec.Struct, frozen=True):
    global_tap: str
    local_tap: str  # for a stream that names a normalizer or an encoder
    layer_tap: str  # the family of taps that a layer's bare name belongs to
    encoder: str
    classifier: str
    text_classifier: str  # where a stream can be compared with text
    none_classifier: str  # for a classifier that can't learn none itself
    # For the class scores of a fine-tuned network:
    probabilities_normalizer: str
    probabilities_classifier: str


@cache
def defaults() -> Defaults:
    table = tomllib.loads(registry().find("recipe", DEFAULT_RECIPE).text())
    return msgspec.convert(table["defaults"], Defaults)
