"""`screened-best` against `best`, on the val photos with five names."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, Row, side_by_side
from benchmarks.predict import five_events


def rows(bench: Bench) -> Iterator[Row]:
    def predict(recipe: str, photos: Sequence[Path], turn: int) -> float:
        return bench.predict(photos, *five_events(bench, turn), "--recipe", recipe)

    paths, recipes = bench.spread(bench.split("val")), ("best", "screened-best")
    for turn in range(3):  # so that the networks are converted and the names read
        predict("screened-best", paths[:1], turn)
    predict("best", paths[:1], 0)
    best, screened = side_by_side({r: partial(predict, r, paths) for r in recipes}).values()
    yield Row(f"`predict`, `screened-best`, {len(paths):,} photos", screened, "`best`", best)
