"""eventrec new-plugin"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import eventrec
from eventrec.terminal import log, shell_words


def new_plugin(
    name: Annotated[str, Argument(help="The component's name, such as my-pool.")],
    kind: Annotated[
        Literal["backbone", "tap", "normalizer", "encoder", "classifier"],
        Option(help="The interface that it has."),
    ],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The package's folder; by default eventrec-NAME.")
    ] = None,
) -> None:
    """Write an installable package with a small working component and its test."""
    folder = shell_words(eventrec.new_plugin(name, kind, out).absolute())
    log.info("Wrote the package. Next:")
    log.info("  pip install --editable %s pytest", folder)
    log.info("  python -m pytest %s", folder)
    log.info("  eventrec run --%s %s", kind, name)
