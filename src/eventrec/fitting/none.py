"""Fitting the classifier of "none", and choosing the unlabelled photos that it learns from."""

import hashlib
import os
from collections.abc import Iterable
from heapq import nsmallest
from pathlib import Path

import torch

from eventrec.files import StrPath
from eventrec.fitting.texts import TextRows
from eventrec.model.classifier import Task
from eventrec.model.rows import FileRows
from eventrec.photos.find import LeftOut, find_photos
from eventrec.plugin import UNLABELLED, Examples, NoneClassifier
from eventrec.recipes.recipe import Recipe
from eventrec.recipes.resolve import create_none_classifier
from eventrec.terminal import log

ARCHIVE_PHOTOS = 4000  # the most that are looked at
NOTHING_TEACHES_NONE = (
    "This model can't tell which photos show none of its events, since its class names are no "
    "help and it was fitted without other photos"
)
REMEDIES = (
    "fit it again with --archive PHOTOS, with a folder Non-Class, or with names that a backbone "
    "such as siglip2 can read"
)

Archive = StrPath | Iterable[StrPath] | None


def sample_archive(archive: Archive, seed: int, left_out: LeftOut) -> list[Path]:
    """A random sample that stays much the same when photos are added or folders are renamed."""
    if archive is None:
        return []

    def draw(path: Path) -> bytes:
        return hashlib.sha256(os.fsencode(f"{seed} {path.name} {_size(path)}")).digest()

    photos = find_photos(archive, left_out)
    if len(photos) > ARCHIVE_PHOTOS:
        log.info("Learning from %s of the archive's photos.", f"{ARCHIVE_PHOTOS:,}")
    return sorted(nsmallest(ARCHIVE_PHOTOS, photos, key=draw))


def _size(path: Path) -> int:
    """Cameras reuse names, so the size tells their photos apart."""
    try:
        return path.stat().st_size
    except OSError:
        return 0  # it is reported when it is read


def fit_none(
    recipe: Recipe, rows: FileRows, task: Task, texts: TextRows | None
) -> NoneClassifier | None:
    """None if nothing can teach it. Any rows after those of `task.labels` are unlabelled."""
    events = [number for number in range(len(task.classes)) if number != task.background]
    renumbered = torch.full((len(task.classes),), len(events))
    renumbered[events] = torch.arange(len(events))
    unlabelled = torch.full((len(rows) - len(task.labels),), UNLABELLED)
    labels = torch.cat([renumbered[task.labels], unlabelled])
    names = [task.classes[number] for number in events]
    if texts is None:
        examples = Examples(rows, labels, names, task.seed)
    else:
        examples = Examples(
            rows,
            labels,
            names,
            task.seed,
            texts.classes[events],
            texts.negatives,
            texts.logit_scale,
        )
    classifier = create_none_classifier(recipe).fit(examples)
    return classifier if classifier.state else None
