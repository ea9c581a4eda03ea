"""Scoring many recipes on one split, with one forward pass of each network for all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace

from eventrec.errors import UsageError
from eventrec.features.engine import Hardware
from eventrec.files import StrPath, atomic
from eventrec.model.fit import check_classes, encode_all, prepare
from eventrec.model.head import Head
from eventrec.model.pipeline import Pipeline, Weights
from eventrec.model.recipe import Recipe, Stream
from eventrec.photos.find import LeftOut
from eventrec.photos.labelled import numbered
from eventrec.photos.plan import make_plan
from eventrec.results.grids import Cell
from eventrec.results.jobs import check_out
from eventrec.results.precision import Floats, Ints, average_precisions, interval, resamples
from eventrec.results.tables import Table, as_csv, as_markdown
from eventrec.terminal import log

CSV, MARKDOWN = "compare.csv", "compare.md"


@dataclass
class Figure:
    """An estimate with its 95% bootstrap interval, from 0 to 1."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{100 * self.value:.1f} ({100 * self.low:.1f}-{100 * self.high:.1f})"


@dataclass
class Result:
    cell: Cell
    map: Figure
    chalearn_map: Figure
    accuracy: Figure


@dataclass
class Comparison:
    split: str
    photos: int
    also_in_training: int
    results: list[Result]
    left_out: LeftOut

    def table(self) -> Table:
        """For people: percentages. Cells with a column are laid out as in the paper's Table 1."""
        labels = list(self.results[0].cell.row)
        if not (columns := dict.fromkeys(r.cell.column for r in self.results if r.cell.column)):
            rows = [[*r.cell.row.values(), r.map, r.chalearn_map, r.accuracy] for r in self.results]
            return [[*labels, "mAP", "ChaLearn mAP", "accuracy"], *([*map(str, r)] for r in rows)]
        by_row: dict[tuple[str, ...], dict[str | None, Result]] = {}
        for result in self.results:
            by_row.setdefault(tuple(result.cell.row.values()), {})[result.cell.column] = result
        table = [
            [*labels, *(f"{column} {kind}" for kind in ("mAP", "ChaLearn") for column in columns)]
        ]
        for row, found in by_row.items():
            usual = [str(found[c].map) if c in found else "" for c in columns]
            theirs = [
                f"{100 * found[c].chalearn_map.value:.1f}" if c in found else "" for c in columns
            ]
            table.append([*row, *usual, *theirs])
        return table

    def records(self) -> Table:
        """For programs: a row for each cell, with figures from 0 to 1."""
        rows = []
        for result in self.results:
            row = result.cell.row | ({"nets": result.cell.column} if result.cell.column else {})
            for name in ("map", "chalearn_map", "accuracy"):
                ends = zip(("", "_low", "_high"), vars(getattr(result, name)).values(), strict=True)
                row |= {name + suffix: f"{value:.6f}" for suffix, value in ends}
            rows.append(row)
        return [list(rows[0]), *(list(row.values()) for row in rows)]


def compare(
    data: StrPath,
    cells: Sequence[Cell],
    *,
    test: StrPath | None = None,
    out: StrPath | None = None,
    force: bool = False,
    weights: Weights = None,
    shots: int | None = None,
    seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
    cache: bool = True,
) -> Comparison:
    """Fit and score each cell of `grid` or `table1`, on the split that `run` would use."""
    check_out(out, force, CSV, MARKDOWN)
    plan, union = make_plan(data, test, shots, seed), _union([cell.recipe for cell in cells])
    for cell in cells:
        check_classes(cell.recipe, plan.classes)
    pipeline = Pipeline(union, Hardware.choose(device, precision), cache)
    plan.announce()
    (pipeline,) = prepare(pipeline, weights, [plan.train], seed, plan.left_out)
    train_paths, scored_paths = ([e.path for e in part] for part in (plan.train, plan.scored))
    results = []
    with (
        encode_all(pipeline, train_paths, "Training photos", plan.left_out, seed) as train,
        encode_all(pipeline, scored_paths, "Scoring", plan.left_out) as scored,
    ):
        classes, labels = numbered([str(plan.train[index].label) for index in train.indices])
        truth = np.array([classes.index(str(plan.scored[i].label)) for i in scored.indices])
        counts = resamples(truth, seed)
        for cell in cells:
            streams = [union.streams.index(_plain(stream)) for stream in cell.recipe.streams]
            head = Head.fit(
                cell.recipe, train.rows.select(streams), torch.tensor(labels), classes, seed
            )
            scores = torch.cat([head.scores(b) for b in scored.rows.select(streams).blocks()])
            results.append(Result(cell, *_figures(truth, scores.numpy(), counts)))
            log.info(
                "%d of %d: %s, mAP %s.", len(results), len(cells), cell.recipe, results[-1].map
            )
    seen = {*train.fingerprints, *(n for t in pipeline.tuned_on() for n in t.tolist())}
    repeated = sum(mark in seen for mark in scored.fingerprints)
    comparison = Comparison(plan.split, len(truth), repeated, results, plan.left_out)
    if out is not None:
        with atomic(Path(out, CSV)) as partial:
            partial.write_text(as_csv(comparison.records()), "utf-8-sig", "backslashreplace")
        with atomic(Path(out, MARKDOWN)) as partial:
            partial.write_text(as_markdown(comparison.table()), "utf-8")
    return comparison


def _plain(stream: Stream) -> Stream:
    return replace(stream, weight=1.0, role=None)


def _union(recipes: Sequence[Recipe]) -> Recipe:
    """A recipe with each different stream once."""
    tuning = [recipe.finetune for recipe in recipes if recipe.finetune]
    if len({recipe.views for recipe in recipes}) != 1 or any(t != tuning[0] for t in tuning):
        raise UsageError("The recipes of a comparison need the same views and fine-tuning.")
    streams = {repr(_plain(s)): _plain(s) for recipe in recipes for s in recipe.streams}
    return Recipe(list(streams.values()), views=recipes[0].views, finetune=next(iter(tuning), None))


def _figures(truth: Ints, scores: Floats, counts: Ints) -> list[Figure]:
    """mAP, ChaLearn's mAP and accuracy."""

    def measure(drawn: Ints) -> Floats:
        per_class = [average_precisions(truth == k, scores[:, k], drawn) for k in np.unique(truth)]
        accuracy = drawn[scores.argmax(1) == truth].sum(0) / len(truth)
        return np.vstack([np.mean(per_class, axis=0), accuracy])

    estimates = measure(np.ones_like(counts[:, :1]))[:, 0].tolist()
    return [Figure(e, *interval(e, d)) for e, d in zip(estimates, measure(counts), strict=True)]
