"""eventrec similar"""

from typing import Annotated

from typer import Argument, Option

import eventrec
from eventrec.cli import options
from eventrec.cli.show import finish, show_records
from eventrec.photos.find import LeftOut


def similar(
    query: Annotated[str, Argument(help="A photo, or a sentence in quotation marks.")],
    photos: options.Photos,
    top: Annotated[int, Option(metavar="N", min=1, help="How many to show.")] = 20,
    model: options.ModelFile = None,
    recipe: options.Recipe = None,
    backbone: options.Backbones = None,
    form: options.ListFormat = "table",
    weights: options.WeightFiles = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    no_cache: options.NoCache = False,
    ray: options.Ray = None,
    strict: options.Strict = False,
) -> None:
    """Find the photos that are most like a photo or a sentence."""
    how, left_out = options.running(weights, device, precision, no_cache), LeftOut()
    using = options.model_or_recipe(model, recipe, how, backbone=backbone or ())
    matches = eventrec.similar(query, photos, using, top=top, left_out=left_out, **how)
    show_records(("score", "path"), ((round(m.score, 4), str(m.path)) for m in matches), form)
    finish(left_out, strict)
