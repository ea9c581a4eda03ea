"""All that a plugin imports. Importing it loads neither torch nor NumPy."""

from eventrec.errors import EventrecError, UsageError, reason, unknown
from eventrec.plugin.hooks import Component, hookimpl
from eventrec.plugin.interfaces import (
    UNLABELLED,
    Backbone,
    Classifier,
    Encoder,
    Examples,
    HasLogitScale,
    Layers,
    LayerTap,
    LearnsNone,
    LocalNormalizer,
    NoneClassifier,
    Preprocessing,
    ReadsText,
    Rows,
    State,
    TextClassifier,
    TextEncoder,
)
from eventrec.plugin.matrices import products, summed_products
from eventrec.plugin.options import Count, Positive
from eventrec.plugin.weights.formats import load_weights, read_weights
from eventrec.plugin.weights.hub import hub_file, without_telemetry
from eventrec.plugin.weights.store import Published
from eventrec.words.lists import vocabulary

__all__ = [
    "UNLABELLED",
    "Backbone",
    "Classifier",
    "Component",
    "Count",
    "Encoder",
    "EventrecError",
    "Examples",
    "HasLogitScale",
    "LayerTap",
    "Layers",
    "LearnsNone",
    "LocalNormalizer",
    "NoneClassifier",
    "Positive",
    "Preprocessing",
    "Published",
    "ReadsText",
    "Rows",
    "State",
    "TextClassifier",
    "TextEncoder",
    "UsageError",
    "hookimpl",
    "hub_file",
    "load_weights",
    "products",
    "read_weights",
    "reason",
    "summed_products",
    "unknown",
    "vocabulary",
    "without_telemetry",
]
