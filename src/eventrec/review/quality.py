"""How well each event is recognised, by cross-validation on people's answers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from eventrec.library.learn import Lesson, evaluate_lesson
from eventrec.model.pipeline import Pipeline


@dataclass(frozen=True)
class Quality:
    """Of an event's labels, on the photos whose answers settle it."""

    precision: float | None
    recall: float
    answers: int


def measure(pipeline: Pipeline, lesson: Lesson) -> dict[str, Quality]:
    """For the events that a person has given to some photo."""
    evaluation = evaluate_lesson(pipeline, lesson, 0, [Path()] * len(lesson.photos))
    if not evaluation:
        return {}
    labels = np.array([row.label or "" for row in evaluation.predictions])
    yes, no = lesson.answered.yes.numpy(), lesson.answered.no.numpy()
    found = {}
    for event, shows, lacks in zip(lesson.events, yes.T, no.T, strict=True):
        if shows.any():
            right, wrong = (int((labels[rows] == event).sum()) for rows in (shows, lacks))
            precision = right / (right + wrong) if right + wrong else None
            found[event] = Quality(precision, right / int(shows.sum()), int((shows | lacks).sum()))
    return found
