"""report.html: how a model does on labelled photos (the paper's Figures 4 and 5)."""

import json
from collections import Counter
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from eventrec.evaluation.metrics import Evaluation
from eventrec.evaluation.report.page import inline_thumbnails, write_page
from eventrec.evaluation.scored import NONE, Scored
from eventrec.photos.find import LeftOut
from eventrec.tables import Table

REPORT = "report.html"
PAIRS, SHOWN, EXAMPLES, POINTS = 10, 24, 3, 100


class Event(NamedTuple):
    name: str
    photos: int
    ap: float
    chalearn_ap: float
    curve: str  # SVG points: recall across and precision up, from 0 to 100


class Shot(NamedTuple):
    path: Path
    truth: str
    said: str
    score: float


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
    names, said, best = scored.classes, scored.scores.argmax(1), scored.scores.max(1)
    areas = scored.average_precisions()[:, :, 0]
    events = [_event(scored, k, *pair) for k, pair in zip(scored.shown, areas, strict=True)]
    events.sort(key=lambda event: -event.ap)
    figures = {"mAP": areas[:, 0].mean(), "ChaLearn's mAP": areas[:, 1].mean()}
    figures |= {"Accuracy": scored.accuracy()[0], "Calibration error": scored.calibration_error()}
    if evaluation:
        figures["Labels' precision"] = evaluation.precision
        figures |= {"Labels' recall": evaluation.recall, "Labels' F1": evaluation.f1}
    shots = [
        Shot(scored.paths[n], names[scored.truth[n]], names[said[n]], best[n])
        for n in np.argsort(-best, kind="stable")
        if scored.truth[n] != NONE
    ]
    wrong = [shot for shot in shots if shot.truth != shot.said]
    pairs = [
        (*pair, count, [shot for shot in wrong if shot[1:3] == pair][:EXAMPLES])
        for pair, count in Counter(shot[1:3] for shot in wrong).most_common(PAIRS)
    ]
    hits = _varied([shot for shot in shots if shot.truth == shot.said])
    shown = [*hits, *wrong[:SHOWN], *(shot for pair in pairs for shot in pair[-1])]
    write_page(
        path,
        "scores.html",
        scored=scored,
        figures=figures,
        cautions=evaluation.cautions if evaluation else (),
        events=events,
        pairs=pairs,
        hits=hits,
        mistakes=wrong[:SHOWN],
        thumbnails=inline_thumbnails(shot.path for shot in shown),
        job=job,
        comparison=comparison,
        recipe=json.dumps(scored.recipe.to_dict(), indent=2, ensure_ascii=False),
    )


def _event(scored: Scored, k: int, usual: float, theirs: float) -> Event:
    truth, scores = scored.truth == k, scored.scores[:, k]
    own, everyone = np.sort(scores[truth]), np.sort(scores)
    levels = np.unique(own[:: -(-len(own) // POINTS)])[::-1]
    found, taken = (len(x) - np.searchsorted(x, levels) for x in (own, everyone))
    ends, heights = 100 * found / len(own), 100 - 100 * found / taken
    steps = zip([0, *ends], ends, heights, strict=False)
    curve = " ".join(f"{start:.1f},{y:.1f} {end:.1f},{y:.1f}" for start, end, y in steps)
    return Event(scored.classes[k], len(own), usual, theirs, curve)


def _varied(shots: list[Shot]) -> list[Shot]:
    """Each class's surest before any class's second."""
    seen: Counter[str] = Counter()
    turns = []
    for shot in shots:
        seen[shot.truth] += 1
        turns.append(seen[shot.truth])
    return [shots[n] for n in np.argsort(turns, kind="stable")[:SHOWN]]
