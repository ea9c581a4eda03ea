"""python -m benchmarks DATA: prints a Markdown table, a row as each is measured."""

import compileall
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.bench import Bench, hardware

GROUPS = (
    "predict",
    "best",
    "waiting",
    "cameras",
    "pipeline",
    "vgg",
    "encoding",
    "svm",
    "challenge",
    "commands",
    "archive",
    "library",
    "review",
)


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="With train/CLASS/ and val/CLASS/.")],
    only: Annotated[list[str] | None, typer.Option(help=f"Of {', '.join(GROUPS)}.")] = None,
    photos: Annotated[int, typer.Option(help="For predict, best and cameras.")] = 1000,
    vgg_classes: Annotated[int, typer.Option(help="Score VGG's views on so many.")] = 1000,
    vgg_each: Annotated[int, typer.Option(help="With so many photos in each split.")] = 1000,
    archive: Annotated[int, typer.Option(help="Photos in the large archive.")] = 100_000,
) -> None:
    """Time eventrec and the alternatives side by side. Models are fitted through your cache."""
    if unknown := set(only or ()) - set(GROUPS):
        raise typer.BadParameter(f"there is no group named {min(unknown)}")
    # As pip did for the alternatives. With PYTHONDONTWRITEBYTECODE set, each process would do it.
    for folder in ("src", "plugins"):
        compileall.compile_dir(Path(__file__).parents[1] / folder, quiet=1)
    print(hardware(), "\n\n| Work | Against | eventrec | Theirs | Ratio | Result |", sep="")
    print("|---" * 6 + "|")
    for group in only or GROUPS:
        with tempfile.TemporaryDirectory(dir=".", prefix=".benchmark-") as work:
            sizes = (photos, vgg_classes, vgg_each, archive)
            bench = Bench(data.absolute(), Path(work).absolute(), *sizes)
            for row in import_module(f"benchmarks.{group}").rows(bench):
                print(row, flush=True)


typer.run(main)
