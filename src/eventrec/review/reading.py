"""What the page reads: its state, lists of photos, and each photo's details."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

import numpy as np

from eventrec.errors import UsageError
from eventrec.library.history import actions
from eventrec.library.outlines import Outline, occasion_name, outlines
from eventrec.library.verdicts import NONE
from eventrec.review.collection import Rows
from eventrec.review.outlook import Outlook
from eventrec.review.session import NotFound, NotReady, Session
from eventrec.terminal import printable

NEAR_MISSES = 300  # photos listed after an event's own, so that a person can find what it missed
HISTORY = 200

Json = dict[str, Any]


def state(session: Session) -> Json:
    desk, learner = session.desk, session.learner
    scanning, fitting = desk.scanning, session.is_fitting()  # first, so that the rest is no older
    outlook = session.outlook()
    status = "loading"
    if learner and learner.revision:
        status = "fitting" if fitting else "ready"
    return {
        "library": printable(desk.job.library),
        "folders": [printable(root) for root in desk.job.roots],
        "scan": asdict(desk.scan.progress) | {"running": scanning},
        "model": {
            "status": status,
            "version": outlook.analysis.version if outlook.analysis else 0,
            "error": learner.error if learner else None,
            "min_score": outlook.min_score,
        },
        "revision": outlook.said.revision,
        "collection": outlook.collection.version,
        "photos": len(outlook.collection),
        "checked": int(outlook.checked.sum()),
        "events": [_event(session, outlook, event) for event in outlook.events],
    }


def _event(session: Session, outlook: Outlook, event: str) -> Json:
    column = outlook.columns[event]
    members = np.flatnonzero(outlook.members(column))
    cover = members[outlook.scores[members, column].argmax()] if len(members) else None
    quality = session.learner.quality.get(event) if session.learner else None
    return {
        "name": event,
        "descriptions": outlook.answers.events[event],
        "found": len(members) if event in outlook.scored_events else None,
        "yes": int(outlook.yes[:, column].sum()),
        "no": int(outlook.no[:, column].sum()),
        "cover": None if cover is None else outlook.collection.photos[cover],
        "quality": asdict(quality) if quality else None,
    }


def listed(outlook: Outlook, rows: Rows, unchecked: bool) -> Json:
    if unchecked:
        rows = rows[~outlook.checked[rows]]
    return {"ids": outlook.collection.ids[rows].tolist()}


def of_month(outlook: Outlook, month: str) -> Rows:
    rows = outlook.collection.newest_first
    return rows.compress(outlook.collection.months[rows] == month)


def of_event(session: Session, outlook: Outlook, name: str, unchecked: bool) -> Json:
    column = column_of(outlook, name)
    if outlook.events[column] not in outlook.scored_events and session.is_fitting():
        raise NotReady(f"Looking for {name}.")
    order = np.argsort(-outlook.scores[:, column], kind="stable")
    members, settled = outlook.members(column), outlook.yes[:, column] | outlook.no[:, column]
    near = order[(outlook.scored & ~members & ~settled)[order]][:NEAR_MISSES]
    own = order[(members & ~settled if unchecked else members)[order]]
    return listed(outlook, np.concatenate([own, near]), unchecked=False)


def of_no_event(session: Session, outlook: Outlook) -> Rows:
    if outlook.events and not outlook.analysis and session.is_fitting():
        raise NotReady("The model is still loading.")
    order = np.argsort(-outlook.decided.max(1, initial=0), kind="stable")
    return order.compress(((outlook.labels == NONE) & (outlook.scored | outlook.checked))[order])


def column_of(outlook: Outlook, name: str) -> int:
    column = outlook.columns.get(outlook.answers.event(name))
    if column is None:
        raise NotFound(f"There is no event named '{name}'.")
    return column


def occasion_rows(outlook: Outlook, photo: int) -> list[int]:
    number = outlook.collection.occasion_of.get(photo)
    if number is None:
        raise NotFound("That photo is no longer among those under review.")
    return outlook.collection.occasions[number]


def of_occasion(outlook: Outlook, photo: int, unchecked: bool) -> Json:
    group = occasion_rows(outlook, photo)
    (outline,) = _outlines(outlook, [group])
    title = _occasion(outlook, group, outline)["name"]
    return listed(outlook, np.array(group), unchecked) | {"title": title}


def occasions(outlook: Outlook, unchecked: bool) -> list[Json]:
    groups = outlook.collection.occasions
    found = [
        _occasion(outlook, *each) for each in zip(groups, _outlines(outlook, groups), strict=True)
    ]
    found.sort(key=lambda occasion: occasion["start"] or datetime.min, reverse=True)
    return [each for each in found if not unchecked or each["checked"] < each["size"]]


def _outlines(outlook: Outlook, groups: Sequence[Sequence[int]]) -> list[Outline]:
    from eventrec.library.pooling import pool  # and SciPy, which the first screen doesn't need

    if not groups:
        return []
    scores = outlook.decided if outlook.events else np.zeros((len(outlook.labels), 1), np.float32)
    pooled = pool(scores, groups, outlook.min_score, labels=outlook.labels)
    return list(
        outlines(groups, outlook.collection.local_times, scores, pooled.events, pooled.scores)
    )


def _occasion(outlook: Outlook, group: Sequence[int], outline: Outline) -> Json:
    event = None if outline.event == NONE else outlook.events[outline.event]
    cover = outlook.collection.files[outline.cover]
    return {
        "id": cover.photo,
        "name": printable(occasion_name(event, outline.start, outline.end, cover.path)),
        "event": event,
        "score": outline.score,
        "size": len(group),
        "checked": int(outlook.checked[list(group)].sum()),
        "start": outline.start,
    }


def details(outlook: Outlook, photos: Sequence[int], event: str | None) -> list[Json]:
    if len(photos) > 1000:
        raise UsageError("Ask for at most 1,000 photos at a time.")
    column = outlook.columns.get(outlook.answers.event(event)) if event else None
    return [_details(outlook, photo, column) for photo in photos]


def _details(outlook: Outlook, photo: int, column: int | None) -> Json:
    answer, row = outlook.answers.of(photo), outlook.collection.rows.get(photo)
    about: Json = {
        "id": photo,
        "name": "",
        "path": "",
        "taken": None,
        "missing": True,
        "events": answer.events,
        "rejected": sorted(answer.rejected),
        "none": answer.none,
        "guess": None,
        "score": None,
        "likeliest": [],
        "event_score": None,
        "event_ruled_out": column is not None and answer.rules_out(outlook.events[column]),
    }
    if row is None:
        return about
    path, taken = outlook.collection.files[row].path, outlook.collection.times[row]
    about["name"], about["path"] = printable(os.path.basename(path)), printable(path)
    about["taken"] = None if np.isnat(taken) else str(taken)
    about["missing"] = not os.path.exists(path)
    if outlook.scored[row]:
        scores, label = outlook.scores[row].tolist(), outlook.labels[row]
        ranked = sorted(zip(outlook.events, scores, strict=True), key=lambda pair: -pair[1])
        about["likeliest"] = ranked[:3]
        about["event_score"] = None if column is None else scores[column]
        if label != NONE and not answer.events:
            about["guess"], about["score"] = outlook.events[label], scores[label]
    return about


def history(session: Session) -> list[Json]:
    with session.desk.library() as library:
        latest = actions(library, HISTORY)
    return [
        {
            "action": a.number,
            "time": a.time,
            "source": a.source,
            "photos": a.photos,
            "undone": a.undone,
        }
        for a in reversed(latest)
    ]
