"""report.html: how a model does on labelled photos (the paper's Figures 4 and 5)."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from eventrec.evaluation.metrics import Evaluation
from eventrec.evaluation.report.outcomes import Tally, given_labels, likeliest_classes
from eventrec.evaluation.report.page import framed_page, write_page
from eventrec.evaluation.report.shots import NO_EVENT, shots
from eventrec.evaluation.scored import NONE, Scored
from eventrec.photos.find import LeftOut
from eventrec.tables import Table

REPORT = "report.html"
THUMBNAILS, IN_A_NOTEBOOK = 1000, 60  # of mistakes, at about 10 kB each
POINTS = 100  # of a curve


class Line(NamedTuple):
    """A class in the table. It has no AP or curve if no scored photo is of it."""

    number: int
    name: str
    tally: Tally
    ap: float | None
    curve: str | None  # SVG points: recall across and precision up, from 0 to 100


class Job(Protocol):
    """An evaluation or a comparison."""

    split: str
    left_out: LeftOut
    near_duplicates: dict[Path, Path]
    counted_as_none: dict[str, int]

    @property
    def also_in_training(self) -> int: ...


def write_report(
    path: Path,
    scored: Scored,
    job: Job,
    comparison: Table | None = None,
    evaluation: Evaluation | None = None,
) -> None:
    """Without an evaluation, each photo's label is its likeliest class."""
    write_page(path, "scores.html", **_values(scored, job, comparison, evaluation, THUMBNAILS))


def framed_report(scored: Scored, job: Job, evaluation: Evaluation | None = None) -> str:
    """The same page for a notebook, with fewer thumbnails."""
    return framed_page("scores.html", **_values(scored, job, None, evaluation, IN_A_NOTEBOOK))


def _values(
    scored: Scored,
    job: Job,
    comparison: Table | None,
    evaluation: Evaluation | None,
    thumbnails: int,
) -> dict[str, object]:
    outcomes = given_labels(scored, evaluation) if evaluation else likeliest_classes(scored)
    areas = scored.average_precisions()[:, :, 0]
    tallies = Tally.of_each_class(outcomes)
    overall = Tally.total([tally for number, tally in tallies.items() if number != NONE])
    figures = {
        "mAP": areas[:, 0].mean(),
        "ChaLearn's mAP": areas[:, 1].mean(),
        "Accuracy": scored.accuracy()[0],
        "Calibration error": scored.calibration_error(),
        "Labels' precision": overall.precision,
        "Labels' recall": overall.recall,
        "Labels' F1": overall.f1,
    }
    return {
        "scored": scored,
        "events": sum(name != scored.background for name in scored.classes),
        "figures": figures,
        "unlabelled": tallies.get(NONE, Tally()).given,
        "cautions": evaluation.cautions if evaluation else (),
        "lines": _lines(scored, tallies, areas[:, 0].tolist()),
        "data": shots(outcomes, scored.classes, thumbnails),
        "closed": evaluation is None,
        "job": job,
        "comparison": comparison,
        "recipe": json.dumps(scored.recipe.to_dict(), indent=2, ensure_ascii=False),
    }


def _lines(scored: Scored, tallies: dict[int, Tally], aps: Sequence[float]) -> list[Line]:
    """The events from the highest AP down, and then none, which has the background's AP."""
    ranked = {
        scored.event(k): (ap, _curve(scored, k)) for k, ap in zip(scored.shown, aps, strict=True)
    }
    lines = []
    for number, tally in sorted(tallies.items()):
        ap, curve = ranked.get(number, (None, None))
        name = NO_EVENT if number == NONE else scored.classes[number]
        lines.append(Line(number, name, tally, ap, curve))
    return sorted(lines, key=lambda line: (line.number == NONE, -(line.ap or 0)))


def _curve(scored: Scored, k: int) -> str:
    truth, scores = scored.truth == k, scored.scores[:, k]
    own, everyone = np.sort(scores[truth]), np.sort(scores)
    levels = np.unique(own[:: -(-len(own) // POINTS)])[::-1]
    found, taken = (len(x) - np.searchsorted(x, levels) for x in (own, everyone))
    ends, heights = 100 * found / len(own), 100 - 100 * found / taken
    steps = zip([0, *ends], ends, heights, strict=False)
    return " ".join(f"{start:.1f},{y:.1f} {end:.1f},{y:.1f}" for start, end, y in steps)
