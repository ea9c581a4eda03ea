"""eventrec review"""

from typing import Annotated

from typer import Option

import eventrec
from eventrec.cli import options
from eventrec.cli.running import runs_networks
from eventrec.inference.options import RunKeywords
from eventrec.terminal import log


@runs_networks
def review(
    photos: options.Photos,
    model: options.ModelFile = None,
    labels: options.LabelList = None,
    labels_file: options.LabelsFile = None,
    recipe: options.Recipe = None,
    backbone: options.Backbones = None,
    library: options.LibraryFile = None,
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="By default 8642, if it is free.")
    ] = None,
    browser: Annotated[bool, Option(help="Open the address in your browser.")] = True,
    *,
    running: RunKeywords,
) -> None:
    """Browse, check and tag photos in your browser, and teach a model as you go."""

    def announce(address: str) -> None:
        log.info("Open this address, and press Ctrl-C here when you have finished:")
        print(address, flush=True)

    eventrec.review(
        photos,
        options.parse_labels(labels, labels_file),
        model=model,
        recipe=recipe,
        backbone=backbone or (),
        library=library,
        port=port,
        browser=browser,
        on_ready=announce,
        **running,
    )
