"""eventrec similar"""

from typing import Annotated

from typer import Argument, Option

import eventrec
from eventrec.cli import options
from eventrec.cli.running import runs_networks
from eventrec.cli.show import finish, show_records
from eventrec.inference.options import RunKeywords
from eventrec.photos.find import LeftOut


@runs_networks
def similar(
    query: Annotated[str, Argument(help="A photo, or a sentence in quotation marks.")],
    photos: options.PhotosOrLibrary = None,
    top: Annotated[int, Option(metavar="N", min=1, help="How many to show.")] = 20,
    model: options.ModelFile = None,
    recipe: options.Recipe = None,
    backbone: options.Backbones = None,
    form: options.ListFormat = "table",
    library: options.LibraryFile = None,
    strict: options.Strict = False,
    *,
    running: RunKeywords,
) -> None:
    """Find the photos that are most like a photo or a sentence."""
    left_out = LeftOut()
    using = options.model_or_recipe(model, recipe, running, backbone=backbone or ())
    matches = eventrec.similar(
        query, photos or None, using, top=top, library=library, left_out=left_out, **running
    )
    show_records(("score", "path"), ((round(m.score, 4), str(m.path)) for m in matches), form)
    finish(left_out, strict)
