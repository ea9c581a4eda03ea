"""python -m benchmarks.gpu DATA: the networks on a GPU, with seeded random weights.

Each job takes DATA's photos, repeated, with no cache. Its time excludes loading the network.
"""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated, Any

import torch
import typer

import eventrec
from benchmarks.bench import Row, timed
from benchmarks.open_archive import photos_in
from benchmarks.seeded import BACKBONES, seeded_weights
from eventrec.fitting.encoders import fit_encoders
from eventrec.fitting.extract import pipeline_of
from eventrec.inference.options import RunOptions

PHOTOS, STEPS = 4000, 60


def rows(data: Path, work: Path) -> Iterator[Row]:
    photos = photos_in(data / "train")
    weights = {name: seeded_weights(name, work) for name in BACKBONES}
    jobs: list[tuple[str, dict[str, Any], int]] = [(name, {}, 1) for name in BACKBONES]
    jobs += [("vgg16-imagenet", {"encoder": encoder}, 4) for encoder in ("fisher", "vlad")]
    jobs.append(("vgg16-imagenet", {"encoder": "fisher", "views": "paper"}, 30))
    for name, flags, cost in jobs:
        recipe = eventrec.make_recipe(backbone=name, **flags)
        seconds = _seconds_a_photo(recipe, weights[name], photos, PHOTOS // cost)
        yield Row(f"A photo through {recipe}, {recipe.views} views", seconds)
    for name in ("vgg16-imagenet", "timm:resnet50", "siglip2"):
        _, few, many = (
            timed(partial(_fine_tune, data, name, weights[name], steps))[0]
            for steps in (2, 2, 2 + STEPS)
        )
        yield Row(f"A step of fine-tuning {name}, with 64 crops", (many - few) / STEPS)


def _seconds_a_photo(
    recipe: eventrec.Recipe, weights: Path, photos: Sequence[Path], count: int
) -> float:
    pipeline = pipeline_of(recipe, RunOptions("cuda", cache=False, weights=weights))
    pipeline = fit_encoders(pipeline, pipeline.extractor(None), photos[:100], seed=0)
    list(pipeline.encode(photos[:100], "Warming up"))
    paths = list(islice(cycle(photos), count))
    return timed(lambda: sum(1 for _ in pipeline.encode(paths, "Timing")))[0] / count


def _fine_tune(data: Path, backbone: str, weights: Path, steps: int) -> None:
    settings = {"finetune.steps": steps, "finetune.batch": 64, "finetune.rate": 1e-5}
    recipe = eventrec.make_recipe(
        backbone=backbone, finetune=True, tap="events", classifier="softmax", settings=settings
    )
    eventrec.fit(data, recipe, shots=4, device="cuda", cache=False, weights=weights)


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="With train/CLASS/.")],
) -> None:
    """Print a Markdown table, a row as each is measured."""
    logging.getLogger("eventrec").setLevel(logging.ERROR)
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}\n")
    print("| Work | Against | eventrec | Theirs | Ratio | Result |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as work:
        for row in rows(data.absolute(), Path(work)):
            print(row, flush=True)


if __name__ == "__main__":
    typer.run(main)
