"""A model's event for each of the library's photos, where no person has ruled it out."""

from collections.abc import Sequence
from pathlib import Path

from eventrec.library.grouping import group_folders, group_occasions
from eventrec.library.history import read_answers
from eventrec.library.pooling import pool
from eventrec.library.scan import Scanner, preferred
from eventrec.library.scoring import EventScores, rescored, score_blocks, with_answers
from eventrec.library.store import Library
from eventrec.library.stored_files import StoredFile, stored_file
from eventrec.library.vectors import vectors_of
from eventrec.library.verdicts import own_labels
from eventrec.model.model import Model
from eventrec.photos.find import LeftOut
from eventrec.photos.path_list import PathList
from eventrec.terminal import counted, log, progress


def scan_and_score(
    library: Library,
    model: Model,
    roots: Sequence[Path],
    paths: PathList,
    left_out: LeftOut,
    reject: bool,
    cut: float,
) -> tuple[list[StoredFile], EventScores]:
    """The scores are of the photos that can be read, each once.

    `cut` is the least score for a label.
    """
    stages = model.stages(reject)
    first = stages[0]
    with vectors_of(library, first.pipeline, left_out) as vectors:
        scanner = Scanner(library, vectors if vectors.keeps else None, left_out)
        with progress("Scanning", len(paths)) as advance:
            found = [file for chunk in scanner.run(paths, advance) for file in chunk]
        scanner.finish(roots)
        files = [stored_file(library, file) for file in found]  # once raw files have their JPEGs
        by_photo = preferred((file.path, file.photo) for file in files)
        readable = [photo for photo, path in by_photo.items() if path not in left_out.skipped]
        blocks = vectors.of(readable, "Scoring", by_photo)
        scored = score_blocks(first, blocks, read_answers(library), reject=reject)
    scored = rescored(library, stages, scored, cut, left_out, by_photo)
    runs = f"{vectors.network_runs:,}" if vectors.network_runs else "none"
    log.info("Scored %s; the network ran on %s.", counted(len(scored.photos), "photo"), runs)
    return files, scored


def guess_events(
    library: Library,
    files: Sequence[StoredFile],
    scored: EventScores,
    min_score: float,
    background: str | None,
    by: str | None,
) -> dict[int, str | None]:
    """For each scored photo. `by` is "occasion" or "folder", or None to take photos one by one."""
    photos, events, _ = scored
    scores = with_answers(scored, read_answers(library))
    labels = own_labels(scores, min_score)
    if by and photos:
        one_each = {file.photo: file for file in reversed(files)}
        paths = [one_each[photo].path for photo in photos]
        captures = [one_each[photo].capture for photo in photos]
        groups = group_folders(paths) if by == "folder" else group_occasions(paths, captures)
        column = events.index(background) if background in events else None
        labels = pool(scores, groups, min_score, labels=labels, background=column).labels
    names = {k: name for k, name in enumerate(events) if name != background}
    return {photo: names.get(label) for photo, label in zip(photos, labels.tolist(), strict=True)}
