"""eventrec scan"""

from typing import Annotated

from typer import Option

import eventrec
from eventrec.cli import options
from eventrec.cli.running import runs_networks
from eventrec.cli.show import finish
from eventrec.inference.options import RunKeywords
from eventrec.terminal import counted, log


@runs_networks
def scan(
    photos: options.Photos,
    forget: Annotated[
        bool, Option("--forget", help="Drop these from the library. People's answers stay.")
    ] = False,
    model: options.ModelFile = None,
    recipe: options.Recipe = None,
    backbone: options.Backbones = None,
    library: options.LibraryFile = None,
    strict: options.Strict = False,
    *,
    running: RunKeywords,
) -> None:
    """Add new and changed photos to the library. An interrupted scan goes on where it stopped."""
    if forget:
        log.info("Forgot %s.", counted(eventrec.forget(photos, library=library), "file"))
        return
    using = options.model_or_recipe(model, recipe, running, backbone=backbone or ())
    done = eventrec.scan(photos, using, library=library, **running)
    log.info(
        "Found %s: %s new, %s changed, and %s gone since the last scan; the network ran on %s.",
        counted(done.found, "file"),
        *(f"{count:,}" for count in (done.new, done.changed, done.missing)),
        f"{done.network_runs:,}" if done.network_runs else "none",
    )
    finish(done.left_out, strict)
