"""Scoring many recipes on one split, with one forward pass of each network for all of them."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

import numpy as np
import torch
from msgspec.structs import replace

from eventrec.errors import EventrecError
from eventrec.evaluation.comparison import Comparison, Figure, Result
from eventrec.evaluation.grids import Cell
from eventrec.evaluation.metrics import lacking
from eventrec.evaluation.outputs import check_out
from eventrec.evaluation.plan import Plan, make_plan
from eventrec.evaluation.ranking import Floats, Ints, interval, resamples
from eventrec.evaluation.report.scores import REPORT, write_report
from eventrec.evaluation.scored import Scored, true_classes
from eventrec.files import StrPath, atomic
from eventrec.fitting.classifier import Task
from eventrec.fitting.encoding import encode_all
from eventrec.fitting.fit import check_classes, prepare
from eventrec.fitting.head import fit_head
from eventrec.fitting.texts import Texts
from eventrec.inference.options import RunKeywords, RunOptions
from eventrec.model.opening import check_options, weights_by_name
from eventrec.model.pipeline import Pipeline
from eventrec.photos.label_table import Data
from eventrec.recipes.components import reads_text
from eventrec.recipes.defaults import defaults
from eventrec.recipes.recipe import Choice, Recipe, Stream
from eventrec.tables import as_markdown
from eventrec.terminal import log
from eventrec.words.names import Names

CSV, MARKDOWN = "compare.csv", "compare.md"


def compare(
    data: Data,
    cells: Sequence[Cell],
    *,
    test: Data | None = None,
    out: StrPath | None = None,
    force: bool = False,
    shots: int | None = None,
    seed: int = 0,
    **options: Unpack[RunKeywords],
) -> Comparison:
    """Fit and score each cell of `grid` or `table1`, on the split that `run` would use."""
    check_out(out, force, CSV, MARKDOWN, REPORT)
    running, everything = RunOptions(**options), _union([cell.recipe for cell in cells])
    check_options(everything, running)
    names = Names(photos_optional=all(reads_text(cell.recipe) for cell in cells))
    plan = make_plan(data, test, shots, seed, running.cache, names)
    if len(plan.classes) < 2:
        raise EventrecError(f"A comparison needs a second class beside '{plan.classes[0]}'.")
    tuning = everything.finetune  # frozen cells go with the first that fine-tune
    groups: dict[str, list[Cell]] = {}  # of those that can share a forward pass
    for cell in cells:
        check_classes(cell.recipe, plan.classes)
        shared = (cell.recipe.views, cell.recipe.precision, cell.recipe.finetune or tuning)
        groups.setdefault(repr(shared), []).append(cell)
    plan.announce()
    files = weights_by_name(everything, running.weights)
    parts = [_score(group, plan, running, files, seed) for group in groups.values()]
    results = sorted((r for p in parts for r in p.results), key=lambda r: cells.index(r.cell))
    comparison = dataclasses.replace(parts[0], results=results)
    if out is not None:
        with atomic(Path(out, CSV)) as partial:
            partial.write_text(comparison.csv(), "utf-8-sig", "backslashreplace")
        with atomic(Path(out, MARKDOWN)) as partial:
            partial.write_text(as_markdown(comparison.table()), "utf-8")
        write_report(Path(out, REPORT), comparison.best.scored, comparison, comparison.table())
    return comparison


def _score(
    cells: Sequence[Cell], plan: Plan, options: RunOptions, files: Mapping[str, Path], seed: int
) -> Comparison:
    """Cells that share one pass over the photos. `files` has the user's weights for all cells."""
    recipe = _union([cell.recipe for cell in cells])
    used = {stream.backbone.name for stream in recipe.streams}
    options = dataclasses.replace(options, weights={n: f for n, f in files.items() if n in used})
    (pipeline,) = prepare(recipe, options, [plan.train], plan.names, seed, plan.left_out)
    texts = [_texts(pipeline, cell.recipe, plan) for cell in cells]
    train_paths, scored_paths = ([e.path for e in part] for part in (plan.train, plan.scored))
    results = []
    with (
        encode_all(pipeline, train_paths, "Training photos", plan.left_out, seed) as train,
        encode_all(train.pipeline, scored_paths, "Scoring", plan.left_out) as scored,
    ):
        read_train = [plan.train[i] for i in train.indices]
        task = Task.of(read_train, plan.classes, plan.names.background, seed)
        labels = [str(plan.scored[i].label) for i in scored.indices]
        truth = true_classes(labels, plan.classes, plan.names.background)
        counts, read = resamples(truth, seed), [scored_paths[i] for i in scored.indices]
        for cell, words in zip(cells, texts, strict=True):
            streams = [pipeline.recipe.streams.index(_plain(s)) for s in cell.recipe.streams]
            rows = train.rows.select(streams)
            unseen = train.unseen_rows(pipeline.streams[number] for number in streams)
            own_task = dataclasses.replace(task, unseen=unseen)
            head = fit_head(cell.recipe, rows, own_task, words.select(streams), learn_none=False)
            blocks = scored.rows.select(streams).blocks()
            scores = torch.cat([head.scores(block).closed for block in blocks])
            background = plan.names.background
            detail = Scored(cell.recipe, plan.classes, read, truth, scores.numpy(), background)
            results.append(_result(cell, detail, counts))
            log.info(
                "%d of %d: %s, mAP %s.", len(results), len(cells), cell.recipe, results[-1].map
            )
    seen = set(train.fingerprints)
    for network in pipeline.tuned_networks:
        seen.update(network.fingerprints.tolist())
    repeated = sum(mark in seen for mark in scored.fingerprints)
    return Comparison(
        plan.split,
        len(truth),
        repeated,
        results,
        plan.left_out,
        plan.near_duplicates,
        lacking(labels, plan.classes),
    )


def _texts(pipeline: Pipeline, recipe: Recipe, plan: Plan) -> Texts:
    return Texts.read(pipeline, recipe, plan.classes, plan.names, learn_none=False)


def _plain(stream: Stream) -> Stream:
    return replace(stream, weight=1.0, role=None)


def _union(recipes: Sequence[Recipe]) -> Recipe:
    """A recipe with each different stream once."""
    tuning = [recipe.finetune for recipe in recipes if recipe.finetune]
    streams = {repr(_plain(s)): _plain(s) for recipe in recipes for s in recipe.streams}
    # The default classifier suits any streams.
    shared = replace(recipes[0], classifier=Choice(defaults().classifier))
    return replace(shared, streams=[*streams.values()], finetune=next(iter(tuning), None))


def _result(cell: Cell, scored: Scored, counts: Ints) -> Result:
    def measure(drawn: Ints | None) -> Floats:
        return np.vstack([scored.average_precisions(drawn).mean(0), scored.accuracy(drawn)])

    estimates, draws = measure(None)[:, 0].tolist(), measure(counts)
    each = zip(estimates, draws, strict=True)
    usual, theirs, accuracy = (Figure(value, *interval(value, own)) for value, own in each)
    return Result(cell, usual, theirs, accuracy, scored, draws[0])
