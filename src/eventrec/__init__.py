"""Recognise events in photos.

The names below are imported on first use, so that `import eventrec` doesn't load torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from eventrec.errors import EventrecError, UsageError

if TYPE_CHECKING:
    from eventrec.features.cache import Cache as Cache
    from eventrec.features.cluster import on_ray as on_ray
    from eventrec.features.weights import add_weights as add_weights
    from eventrec.features.weights import fetch_weights as fetch_weights
    from eventrec.features.weights import remove_weights as remove_weights
    from eventrec.model.fit import fit as fit
    from eventrec.model.model import Model as Model
    from eventrec.model.model import Prediction as Prediction
    from eventrec.model.model import load as load
    from eventrec.model.names_only import zero_shot as zero_shot
    from eventrec.model.recipe import Recipe as Recipe
    from eventrec.model.resolve import make_recipe as make_recipe
    from eventrec.photos.datasets import dataset as dataset
    from eventrec.photos.decode import decode as decode
    from eventrec.photos.find import LeftOut as LeftOut
    from eventrec.plugin.registry import registry as registry
    from eventrec.results.albums import by_folder as by_folder
    from eventrec.results.compare import Comparison as Comparison
    from eventrec.results.compare import compare as compare
    from eventrec.results.estimators import EventClassifier as EventClassifier
    from eventrec.results.estimators import PhotoFeatures as PhotoFeatures
    from eventrec.results.features import extract as extract
    from eventrec.results.finding import duplicates as duplicates
    from eventrec.results.finding import similar as similar
    from eventrec.results.grids import grid as grid
    from eventrec.results.grids import table1 as table1
    from eventrec.results.jobs import Run as Run
    from eventrec.results.jobs import evaluate as evaluate
    from eventrec.results.jobs import finetune as finetune
    from eventrec.results.jobs import run as run
    from eventrec.results.keywords.tag import Change as Change
    from eventrec.results.keywords.tag import tag as tag
    from eventrec.results.keywords.tag import untag as untag
    from eventrec.results.metrics import Evaluation as Evaluation
    from eventrec.results.report.gallery import Gallery as Gallery
    from eventrec.scaffold import new_plugin as new_plugin
    from eventrec.words.lists import vocabulary as vocabulary

_HOMES = {
    "Cache": "features.cache",
    "Change": "results.keywords.tag",
    "Comparison": "results.compare",
    "Evaluation": "results.metrics",
    "EventClassifier": "results.estimators",
    "Gallery": "results.report.gallery",
    "LeftOut": "photos.find",
    "Model": "model.model",
    "PhotoFeatures": "results.estimators",
    "Prediction": "model.model",
    "Recipe": "model.recipe",
    "Run": "results.jobs",
    "add_weights": "features.weights",
    "by_folder": "results.albums",
    "compare": "results.compare",
    "dataset": "photos.datasets",
    "decode": "photos.decode",
    "duplicates": "results.finding",
    "evaluate": "results.jobs",
    "extract": "results.features",
    "fetch_weights": "features.weights",
    "finetune": "results.jobs",
    "fit": "model.fit",
    "grid": "results.grids",
    "load": "model.model",
    "make_recipe": "model.resolve",
    "new_plugin": "scaffold",
    "on_ray": "features.cluster",
    "registry": "plugin.registry",
    "remove_weights": "features.weights",
    "run": "results.jobs",
    "similar": "results.finding",
    "table1": "results.grids",
    "tag": "results.keywords.tag",
    "untag": "results.keywords.tag",
    "vocabulary": "words.lists",
    "zero_shot": "model.names_only",
}
__all__ = ["EventrecError", "UsageError"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'eventrec' has no attribute {name!r}")
    return getattr(import_module(f"eventrec.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
