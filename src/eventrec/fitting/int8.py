"""Calibrating networks for int8, on a seeded sample of the training photos."""

import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from torch import Tensor

from eventrec.files import sha256
from eventrec.inference.backbone import Source
from eventrec.inference.views import Views, decode_side, make_views
from eventrec.model.pipeline import Pipeline
from eventrec.photos.decode import VERSION, decode
from eventrec.photos.find import LeftOut
from eventrec.photos.labelled import readable

PHOTOS = 64


def calibrate(pipeline: Pipeline, paths: Sequence[Path], seed: int, left_out: LeftOut) -> None:
    waiting = [source for source in pipeline.sources if not source.runner.quantised]
    if pipeline.hardware.precision != "int8" or not waiting:
        return
    sample = random.Random(seed).sample(paths, min(len(paths), PHOTOS))
    sample = [path for path in sample if readable(path, left_out)]
    name = repr((VERSION, pipeline.recipe.views, [sha256(path) for path in sample]))
    for source in waiting if sample else ():
        source.runner.calibrate(name, partial(_views, sample, source, pipeline.recipe.views))


def _views(paths: Sequence[Path], source: Source, views: Views) -> list[Tensor]:
    """One view of each photo, taking each kind of view in turn."""
    preprocessing, chosen = source.backbone.preprocessing, []
    for number, path in enumerate(paths):
        groups = make_views(decode(path, decode_side(views, preprocessing)), views, preprocessing)
        every = [view for group in groups for view in group.split(1)]
        chosen.append(every[number % len(every)])
    return chosen
