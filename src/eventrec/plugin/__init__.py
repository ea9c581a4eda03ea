"""All that a plugin imports. Importing it loads neither torch nor NumPy."""

from eventrec.errors import EventrecError, UsageError, reason, unknown
from eventrec.neighbours import kmeans, nearest
from eventrec.plugin.calibration import fit_temperature, smoothed_losses, stratified_folds
from eventrec.plugin.hooks import Component, hookimpl
from eventrec.plugin.interfaces import (
    UNLABELLED,
    Backbone,
    ChoosesEvent,
    Classifier,
    Encoder,
    Examples,
    GivesProbabilities,
    HasLogitScale,
    HasPreparedFile,
    KeepsDirection,
    KnowsWords,
    Layers,
    LayerTap,
    LearnsNone,
    LocalNormalizer,
    NoneClassifier,
    Preprocessing,
    ReadsProbabilities,
    ReadsText,
    Rows,
    SearchesSettings,
    State,
    TextClassifier,
    TextEncoder,
    UsesText,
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
    "ChoosesEvent",
    "Classifier",
    "Component",
    "Count",
    "Encoder",
    "EventrecError",
    "Examples",
    "GivesProbabilities",
    "HasLogitScale",
    "HasPreparedFile",
    "KeepsDirection",
    "KnowsWords",
    "LayerTap",
    "Layers",
    "LearnsNone",
    "LocalNormalizer",
    "NoneClassifier",
    "Positive",
    "Preprocessing",
    "Published",
    "ReadsProbabilities",
    "ReadsText",
    "Rows",
    "SearchesSettings",
    "State",
    "TextClassifier",
    "TextEncoder",
    "UsageError",
    "UsesText",
    "fit_temperature",
    "hookimpl",
    "hub_file",
    "kmeans",
    "load_weights",
    "nearest",
    "products",
    "read_weights",
    "reason",
    "smoothed_losses",
    "stratified_folds",
    "summed_products",
    "unknown",
    "vocabulary",
    "without_telemetry",
]
