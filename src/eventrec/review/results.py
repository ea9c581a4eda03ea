"""What leaves a review: keywords, after a preview of them, and the model."""

from __future__ import annotations

import secrets
import threading
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from eventrec.errors import EventrecError
from eventrec.files import new_folder
from eventrec.keywords.tag import tag
from eventrec.keywords.writer import Change
from eventrec.review.changing import Name
from eventrec.review.reading import Json
from eventrec.review.session import Conflict, Session
from eventrec.terminal import printable

if TYPE_CHECKING:
    from eventrec.model.model import Model

SHOWN = 500  # changes in a preview


class KeywordChoices(msgspec.Struct):
    parent: Name | None = None
    guesses: bool = True
    by_occasion: bool = False


class Approval(msgspec.Struct):
    plan: str


class _Plan(NamedTuple):
    name: str
    choices: KeywordChoices
    model: Model | None
    basis: tuple[str, list[int]]  # the answers' revision, and the photos


class KeywordWriter:
    """Writes only what the latest preview showed."""

    def __init__(self) -> None:
        self._plan: _Plan | None = None
        self._busy = threading.Lock()

    def preview(self, session: Session, choices: KeywordChoices) -> Json:
        if session.desk.scanning:
            raise Conflict("Keywords can be written once the scan has finished.")
        outlook = session.settled_outlook()
        model = outlook.analysis.model if choices.guesses and outlook.analysis else None
        basis = outlook.said.revision, outlook.collection.photos
        with self._busy:
            self._plan = _Plan(secrets.token_hex(8), choices, model, basis)
            return _tag(session, self._plan, dry_run=True)

    def write(self, session: Session, approval: Approval) -> Json:
        with self._busy:
            plan, self._plan = self._plan, None
            now = session.desk.said().revision, session.desk.collection.photos
            if not plan or plan.name != approval.plan or plan.basis != now:
                raise Conflict("The answers or photos have changed since the preview; look again.")
            return _tag(session, plan, dry_run=False)


def _tag(session: Session, plan: _Plan, dry_run: bool) -> Json:
    changes: list[Json] = []

    def keep(change: Change) -> None:
        if len(changes) < SHOWN:
            path = printable(change.sidecar)
            changes.append({"action": change.action, "path": path, "keywords": change.keywords})

    job = session.desk.job
    done = tag(
        job.roots,
        plan.model,
        parent=plan.choices.parent,
        by="occasion" if plan.choices.by_occasion else None,
        library=job.library,
        dry_run=dry_run,
        on_change=keep,
    )
    skipped = list(done.left_out.skipped.items())[:SHOWN]
    return {
        "plan": plan.name,
        "counts": {
            action: done.actions[action] for action in ("create", "update", "delete", "keep")
        },
        "changes": changes,
        "skipped": [{"path": printable(path), "why": printable(why)} for path, why in skipped],
    }


def save_model(session: Session, runs: Path) -> Json:
    """The model whose scores the page shows, saved as `learn` saves one."""
    analysis, learner = session.settled_outlook().analysis, session.ready_learner()
    lesson = learner.lesson
    from eventrec.library import learn  # only now that torch has been imported

    if learner.error or not (analysis and lesson):
        raise EventrecError(learner.error or "There is no model yet; name an event first.")
    with session.desk.library() as library, learner.pipeline.cache() as cache:
        paths = learn.lesson_paths(library, lesson)
        model = learn.with_fingerprints(analysis.model, paths, cache)
    folder = new_folder(runs).absolute()
    evaluation = learn.evaluate_lesson(learner.pipeline, lesson, 0, paths)
    learn.save_learned(model, evaluation, folder, force=False)
    return {"folder": printable(folder)}
