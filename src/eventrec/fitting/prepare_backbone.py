"""Making the file that lets a backbone run in int8 with no training photos."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import torch

from eventrec.errors import EventrecError, UsageError
from eventrec.files import StrPath
from eventrec.fitting.int8 import calibrated
from eventrec.inference.options import RunOptions
from eventrec.inference.prepared import Prepared
from eventrec.inference.text import embed
from eventrec.model.opening import open_pipeline
from eventrec.photos.find import LeftOut, find_photos
from eventrec.plugin import HasPreparedFile, ReadsText
from eventrec.recipes.components import create_none_classifier
from eventrec.recipes.resolve import make_recipe


def prepare_backbone(name: str, photos: StrPath | Iterable[StrPath]) -> Path:
    """Calibrate on these photos, and write the file that the backbone names for its weights."""
    recipe = make_recipe(backbone=name)
    (loaded,) = open_pipeline(recipe, RunOptions("cpu", "float32")).backbones
    backbone, component = replace(loaded, prepared=Prepared()), loaded.component
    if not (isinstance(component, HasPreparedFile) and backbone.sha256):
        raise UsageError(f"{name} needs weights, and the method prepared_file; add that.")
    sample = list(find_photos(photos, LeftOut()))
    ranges = calibrated(backbone, sample, recipe.views).runner.int8_ranges
    if not ranges:
        raise EventrecError(f"{name} doesn't run in OpenVINO here, so it has no int8.")
    texts = {}
    if isinstance(component, ReadsText):
        prompts = create_none_classifier(recipe).negative_prompts
        texts = dict(zip(prompts, embed(backbone, prompts), strict=True))
    path = component.prepared_file(backbone.sha256)
    probe_maps = torch.cat([maps for (maps,) in backbone.runner.network.exact_maps()])
    Prepared(ranges, texts, probe_maps, loaded.prepared.translations).write(path, backbone.sha256)
    return path
