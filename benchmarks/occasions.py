"""python -m benchmarks.occasions PHOTOS: how right --by-occasion is, among unrelated days.

The albums of PHOTOS/albums and days of unrelated photos go into one flat folder, with made-up
times in their names. Precision, recall and F1 are of the photos' labels.
"""

import logging
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer

import eventrec

ALBUMS = {
    "Birthday": "birthday",
    "Graduation": "graduation",
    "Personal_sports": "skateboarding",
    "ThemePark": "theme park",
}
SOURCES = ("wider", "sports")
UNRELATED, LONGEST_DAY = 400, 20


class Day(NamedTuple):
    event: str | None
    photos: Sequence[Path]


def unrelated_days(subjects: list[list[Path]], random: np.random.Generator) -> Iterator[Day]:
    """Each day's photos are of one of the subjects."""
    left = [[photos[n] for n in random.permutation(len(photos))] for photos in subjects]
    dealt = 0
    while dealt < UNRELATED and (left := [photos for photos in left if photos]):
        photos = left[random.integers(len(left))]
        size = int(random.integers(1, LONGEST_DAY + 1))
        day = [photos.pop() for _ in range(min(size, len(photos)))]
        dealt += len(day)
        yield Day(None, day)


def lay_out(days: list[Day], folder: Path, random: np.random.Generator) -> dict[Path, str | None]:
    """Copy the days to consecutive dates, in a random order. Returns each copy's true event."""
    truth = {}
    for date, number in enumerate(random.permutation(len(days))):
        time = datetime(2019, 5, 1, 9) + timedelta(days=date, hours=random.uniform(0, 10))
        for photo in days[number].photos:
            time += timedelta(seconds=1 + random.exponential(240))
            copy = folder / f"IMG_{time:%Y%m%d_%H%M%S}{photo.suffix}"
            shutil.copyfile(photo, copy)
            truth[copy] = days[number].event
    return truth


def shares(rows: Sequence[eventrec.Prediction], truth: dict[Path, str | None]) -> list[float]:
    """Precision, recall and F1."""
    right = [row.label == truth[row.path] for row in rows if row.label]
    hits, wanted = sum(right), sum(event is not None for event in truth.values())
    return [100 * hits / len(right), 100 * hits / wanted, 200 * hits / (len(right) + wanted)]


def trial(
    model: eventrec.Model, albums: list[Day], subjects: list[list[Path]], seed: int
) -> list[float]:
    random = np.random.default_rng(seed)
    others = list(unrelated_days(subjects, random))
    with tempfile.TemporaryDirectory() as folder:
        truth = lay_out(albums + others, Path(folder), random)
        alone = model.predict(folder)
        pooled, occasions = eventrec.by_occasion(alone), eventrec.occasions(alone)
    wrong = sum(each.event is not None and truth[each.cover] is None for each in occasions)
    return [shares(alone, truth)[2], *shares(pooled, truth), wrong, len(others)]


def main(
    photos: Annotated[Path, typer.Argument(exists=True, help="With albums/, wider/ and sports/.")],
    absent: Annotated[str, typer.Option(help="Events that no album shows.")] = "wedding,Christmas",
    seeds: int = 10,
    tuning: Annotated[
        bool, typer.Option(help="Take unrelated photos from train, not val, to choose settings.")
    ] = False,
) -> None:
    """Print a Markdown table of the means over the seeds. Photos go through your cache."""
    logging.getLogger("eventrec").setLevel(logging.ERROR)
    model = eventrec.zero_shot([*ALBUMS.values(), *absent.split(",")])
    albums = [
        Day(event, sorted((photos / "albums" / name).iterdir())) for name, event in ALBUMS.items()
    ]
    split = "train" if tuning else "val"
    folders = [folder for name in SOURCES for folder in sorted((photos / name / split).iterdir())]
    classes = [sorted(folder.iterdir()) for folder in folders]
    everything = [photo for own in classes for photo in own]
    headings = "F1 without the flag | Precision | Recall | F1 | Lowest F1 | Unrelated days labelled"
    print(f"| An unrelated day holds | {headings} |\n" + "|---" * 7 + "|")
    for title, subjects in (("Random photos", [everything]), ("Photos of one class", classes)):
        results = np.array([trial(model, albums, subjects, seed) for seed in range(seeds)])
        figures = [*results[:, :4].mean(axis=0), results[:, 3].min()]
        wrong, days = results[:, 4:].sum(axis=0)
        cells = " | ".join(f"{figure:.1f}" for figure in figures)
        print(f"| {title} | {cells} | {wrong:.0f} of {days:.0f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
