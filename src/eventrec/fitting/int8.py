"""Measuring networks' ranges for int8, on a seeded sample of the training photos."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from torch import Tensor

from eventrec.files import sha256
from eventrec.inference.backbone import LoadedBackbone
from eventrec.inference.views import decode_side, make_views
from eventrec.model.pipeline import Pipeline
from eventrec.photos.decode import VERSION, decode
from eventrec.photos.find import LeftOut
from eventrec.photos.labelled import can_be_read
from eventrec.recipes.recipe import Views

PHOTOS = 64


def quantised(pipeline: Pipeline, paths: Sequence[Path], seed: int, left_out: LeftOut) -> Pipeline:
    """The pipeline with int8 ranges for its networks, if it is to run in int8."""
    lacking = [backbone for backbone in pipeline.backbones if not backbone.runner.int8_ranges]
    if pipeline.hardware.precision != "int8" or not lacking:
        return pipeline
    sample = random.Random(seed).sample(paths, min(len(paths), PHOTOS))
    sample = [path for path in sample if can_be_read(path, left_out)]
    if not sample:
        return pipeline
    views = pipeline.recipe.views
    return pipeline.with_backbones({old: calibrated(old, sample, views) for old in lacking})


def calibrated(backbone: LoadedBackbone, sample: Sequence[Path], views: Views) -> LoadedBackbone:
    name = repr((VERSION, views, [sha256(path) for path in sample]))
    runner = backbone.runner.quantised_on(name, partial(_views, sample, backbone, views))
    return replace(backbone, runner=runner)


def _views(paths: Sequence[Path], backbone: LoadedBackbone, views: Views) -> list[Tensor]:
    """One view of each photo, taking each kind of view in turn."""
    preprocessing, chosen = backbone.component.preprocessing, []
    for number, path in enumerate(paths):
        groups = make_views(decode(path, decode_side(views, preprocessing)), views, preprocessing)
        every = [view for group in groups for view in group.split(1)]
        chosen.append(every[number % len(every)])
    return chosen
