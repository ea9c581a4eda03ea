"""eventrec extract"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import eventrec
from eventrec.cli import options
from eventrec.cli.running import runs_networks
from eventrec.cli.show import finish
from eventrec.inference.options import RunKeywords


@runs_networks
def extract(
    photos: options.Photos,
    output: Annotated[
        Path, Option("--output", "--out", metavar="FILE", help="The .npz file to write.")
    ] = Path("features.npz"),
    model: Annotated[
        Path | None, Option(metavar="FILE", help="Use this model's streams instead of a recipe.")
    ] = None,
    recipe: options.Recipe = None,
    backbone: options.Backbones = None,
    tap: options.Taps = None,
    normalizer: options.Normalizer = None,
    encoder: options.Encoder = None,
    views: options.Views = None,
    object_net: options.ObjectNet = None,
    scene_net: options.SceneNet = None,
    swaps: options.Swaps = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    force: options.Force = False,
    strict: options.Strict = False,
    *,
    running: RunKeywords,
) -> None:
    """Export photos' vectors, with their paths, for NumPy."""
    flags: dict[str, Any] = {
        "backbone": backbone or (),
        "tap": tap or (),
        "normalizer": normalizer,
        "encoder": encoder,
        "views": views,
        "swap": options.parse_swaps(swaps, object=object_net, scene=scene_net),
        "settings": options.parse_settings(settings),
    }
    using = options.model_or_recipe(model, recipe, running, **flags)
    finish(eventrec.extract(photos, output, using, force=force, seed=seed, **running), strict)
