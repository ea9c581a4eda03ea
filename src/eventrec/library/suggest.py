"""`suggest`: the photos whose answers would teach most."""

import os
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from eventrec.errors import UsageError
from eventrec.files import StrPath
from eventrec.library.choosing import most_instructive
from eventrec.library.history import read_answers
from eventrec.library.locating import listing, locate, needed_photos, warn_of_absent
from eventrec.library.scoring import score_blocks
from eventrec.library.store import opened
from eventrec.library.vectors import vectors_of
from eventrec.library.verdicts import verdicts
from eventrec.model.model import Model
from eventrec.photos.find import LeftOut


class Suggestion(NamedTuple):
    path: Path
    event: str  # the one to ask about
    score: float


def suggest(
    model: Model, *, top: int = 25, library: StrPath | None = None, left_out: LeftOut | None = None
) -> list[Suggestion]:
    """The library's photos to answer for next, best first."""
    if top < 1:
        raise UsageError("Ask for at least one photo.")
    with (
        opened(library, "read") as store,
        vectors_of(store, model.pipeline, left_out or LeftOut()) as vectors,
    ):
        answers = read_answers(store)
        blocks = vectors.of(needed_photos(store), "Photos with no vector yet")
        photos, events, scores = score_blocks(model, blocks, answers)
        yes, no = verdicts(photos, events, answers)

        def vectors_at(rows: Tensor) -> Tensor:
            wanted = [photos[row] for row in rows.tolist()]
            found = vectors.matrix(wanted, "Comparing photos")
            by_photo = dict(zip(*found, strict=True))
            blank = torch.zeros(found.vectors.shape[1])  # for a file that has just gone
            return torch.stack([by_photo.get(photo, blank) for photo in wanted])

        open_questions, looked, passed_over = torch.from_numpy(~(yes | no)), False, 0
        while True:  # until every chosen photo is on disk
            chosen = most_instructive(scores, open_questions, vectors_at, top)
            paths = {row: locate(store, photos[row]) for row, _ in chosen}
            gone = [row for row, path in paths.items() if path is None]
            if not gone:
                break
            if not looked:  # a whole drive may be unplugged
                absent = {each.photo for each in listing(store) if not os.path.exists(each.path)}
                gone += [row for row, photo in enumerate(photos) if photo in absent]
                looked = True
            open_questions[gone] = False
            passed_over += len(set(gone))
    warn_of_absent(passed_over)
    return [
        Suggestion(path, events[k], float(scores[row, k]))
        for row, k in chosen
        if (path := paths[row])
    ]
