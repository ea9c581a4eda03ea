"""`learn`: a model from people's answers, with the rest of the library as its archive."""

import json
import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import numpy as np
import torch
from torch import Tensor

from eventrec.errors import EventrecError, listed
from eventrec.evaluation.cross_validation import cross_validate
from eventrec.evaluation.metrics import Evaluation
from eventrec.evaluation.outputs import METRICS, PREDICTIONS, check_out, save_evaluation
from eventrec.evaluation.report.scores import REPORT
from eventrec.files import StrPath, atomic, fingerprint, sha256
from eventrec.fitting.answers import Answered, fit_answers
from eventrec.fitting.archive import ARCHIVE_PHOTOS
from eventrec.fitting.extract import pipeline_of
from eventrec.fitting.fit import warn_unless_it_knows_none
from eventrec.fitting.training_photos import check_seed
from eventrec.inference.cache import Cache
from eventrec.inference.hardware import one_thread
from eventrec.inference.options import RunKeywords, RunOptions
from eventrec.library.answers import Answers
from eventrec.library.history import read_answers
from eventrec.library.importing import NONE_NAMES, NOT_FOUND
from eventrec.library.locating import last_seen, present_photos
from eventrec.library.store import Library, opened
from eventrec.library.vectors import Vectors, vectors_of
from eventrec.library.verdicts import verdicts
from eventrec.model.file import FILE_NAME
from eventrec.model.model import Model
from eventrec.model.pipeline import Pipeline
from eventrec.photos.find import LeftOut
from eventrec.recipes.recipe import Recipe
from eventrec.terminal import counted, log
from eventrec.words.lists import Described, Labels, described
from eventrec.words.names import Names, name_key


@dataclass(frozen=True)
class Learned:
    model: Model
    evaluation: Evaluation | None  # None if no answer gives a photo of an event
    left_out: LeftOut


@dataclass(frozen=True)
class Lesson:
    """All that a model is fitted on."""

    events: Described
    photos: list[int]  # those of `answered`
    answered: Answered
    archive: Tensor
    widths: Sequence[int]


def learn(
    labels: Labels | None = None,
    recipe: Recipe | StrPath = "default",
    *,
    library: StrPath | None = None,
    out: StrPath | None = None,
    force: bool = False,
    seed: int = 0,
    **options: Unpack[RunKeywords],
) -> Learned:
    """Fit a model of `labels`, or else of every event that the library knows.

    With `out`, the model and its cross-validated figures are written to that folder.
    """
    check_out(out, force, FILE_NAME, METRICS, PREDICTIONS, REPORT)
    check_seed(seed)
    left_out = LeftOut()
    with opened(library, "read") as store:
        answers = read_answers(store)
        events = events_to_learn(answers, labels)
        pipeline = pipeline_of(recipe, RunOptions(**options))
        with vectors_of(store, pipeline, left_out) as vectors:
            pipeline = vectors.pipeline
            lesson = prepare_lesson(vectors, answers, events, present_photos(store), seed)
            _announce(lesson, answers)
            paths = lesson_paths(store, lesson)
            model = with_fingerprints(fit_lesson(pipeline, lesson, seed), paths, vectors.cache)
    evaluation = evaluate_lesson(pipeline, lesson, seed, paths)
    warn_unless_it_knows_none(model)
    if evaluation:
        evaluation.left_out = left_out
    if out is not None:
        save_learned(model, evaluation, Path(out), force)
    return Learned(model, evaluation, left_out)


def events_to_learn(answers: Answers, labels: Labels | None) -> Described:
    """Each with its descriptions: those given, else the library's."""
    asked = answers.events if labels is None else described(labels)
    events = {
        answers.renamed(name): texts or answers.events.get(answers.event(name), [])
        for name, texts in asked.items()
        if name_key(name) not in NONE_NAMES
    }
    if not events:
        raise EventrecError(
            "The library knows no events; give --labels A,B,C, or run `eventrec labels import`."
        )
    return dict(sorted(events.items()))


def prepare_lesson(
    vectors: Vectors, answers: Answers, events: Described, present: Sequence[int], seed: int
) -> Lesson:
    taught = _taught(answers, events)
    photos, matrix = vectors.matrix(taught, "Answered photos")
    rest = sorted(set(present).difference(taught))
    sample = sorted(random.Random(seed).sample(rest, min(len(rest), ARCHIVE_PHOTOS)))
    archive = vectors.matrix(sample, "The archive").vectors
    if not vectors.widths:
        raise EventrecError("None of the library's photos can be read; run `eventrec scan PHOTOS`.")
    matrix, archive = (part.view(len(part), sum(vectors.widths)) for part in (matrix, archive))
    yes, no = map(torch.from_numpy, verdicts(photos, [*events], answers))
    return Lesson(events, photos, Answered(matrix, yes, no), archive, vectors.widths)


def _taught(answers: Answers, events: Described) -> list[int]:
    """The photos whose answers say anything about these events."""
    photos = sorted(answers.photos)
    yes, no = verdicts(photos, [*events], answers)
    return [photos[row] for row in np.flatnonzero((yes | no).any(1))]


def fit_lesson(pipeline: Pipeline, lesson: Lesson, seed: int) -> Model:
    events, names = [*lesson.events], Names(lesson.events)
    with one_thread():
        head = fit_answers(
            pipeline, lesson.widths, events, names, lesson.answered, lesson.archive, seed
        )
    return Model(pipeline, head, events, None, torch.empty(0, dtype=torch.int64), seed)


def evaluate_lesson(
    pipeline: Pipeline, lesson: Lesson, seed: int, paths: Sequence[Path]
) -> Evaluation | None:
    events, names, answered = [*lesson.events], Names(lesson.events), lesson.answered
    with one_thread():
        return cross_validate(
            pipeline, lesson.widths, events, names, answered, lesson.archive, paths, seed
        )


def lesson_paths(library: Library, lesson: Lesson) -> list[Path]:
    return [last_seen(library, photo) or Path(NOT_FOUND) for photo in lesson.photos]


def with_fingerprints(model: Model, paths: Sequence[Path], cache: Cache | None) -> Model:
    """So that it knows that it was fitted on these files."""
    digest, seen = cache.digest if cache else sha256, model.fingerprints.tolist()
    for path in paths:
        with suppress(OSError):
            seen.append(fingerprint(digest(path)))
    return replace(model, fingerprints=torch.tensor(seen, dtype=torch.int64).unique())


def _announce(lesson: Lesson, answers: Answers) -> None:
    taught, others = counted(len(lesson.photos), "answered photo"), f"{len(lesson.archive):,}"
    log.info("Learning from %s, and from %s others as the archive.", taught, others)
    if absent := len(_taught(answers, lesson.events)) - len(lesson.photos):
        words = "Left out %s that the library has neither a file nor a vector of."
        log.warning(words, counted(absent, "answered photo"))
    shown = zip(lesson.events, lesson.answered.yes.any(0), strict=True)
    if lacking := [event for event, any_photo in shown if not any_photo]:
        log.info("Known by name only, with no photos: %s.", listed(lacking))


def save_learned(model: Model, evaluation: Evaluation | None, out: Path, force: bool) -> None:
    model.save(out / FILE_NAME, force=force)
    if evaluation:
        save_evaluation(evaluation, out)
        return
    with atomic(out / METRICS) as partial:
        partial.write_text(json.dumps({"map": None, "accuracy": None, "per_class": {}}) + "\n")
    for name in (PREDICTIONS, REPORT):  # those of a replaced run would pass for this one's
        (out / name).unlink(missing_ok=True)
