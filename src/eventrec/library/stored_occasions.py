"""`occasions` for the library's photos, in which people's answers count."""

from collections.abc import Iterator
from pathlib import Path

from eventrec.files import StrPath
from eventrec.library.history import read_answers
from eventrec.library.locating import listing, needed_photos
from eventrec.library.occasions import Occasion, occasions
from eventrec.library.scoring import rescored, score_blocks, with_answers
from eventrec.library.store import opened
from eventrec.library.vectors import vectors_of
from eventrec.library.verdicts import NONE, own_labels
from eventrec.model.model import Model
from eventrec.model.prediction import Prediction
from eventrec.photos.find import LeftOut


def library_occasions(
    model: Model,
    *,
    reject: bool = True,
    min_score: float | None = None,
    library: StrPath | None = None,
    left_out: LeftOut | None = None,
) -> list[Occasion]:
    """In order of time, as of the last scan. The first two options are as for `Model.predict`."""
    cut = model.least_score(reject, min_score)
    stages, left_out = model.stages(reject), left_out or LeftOut()
    first = stages[0]
    with opened(library, "read") as store, vectors_of(store, first.pipeline, left_out) as vectors:
        answers, files = read_answers(store), {file.photo: file for file in listing(store)}
        photos = [photo for photo in needed_photos(store) if photo in files]
        blocks = vectors.of(photos, "Photos with no vector yet")
        scored = score_blocks(first, blocks, answers, reject=reject)
        scored = rescored(store, stages, scored, cut, left_out)

    def predictions() -> Iterator[Prediction]:
        decided = with_answers(scored, answers)
        for photo, row, own in zip(scored.photos, decided, own_labels(decided, cut), strict=True):
            scores = dict(zip(scored.events, row.tolist(), strict=True))
            label = None if own == NONE else scored.events[own]
            yield Prediction(Path(files[photo].path), label, float(row.max()), scores)

    captures = [files[photo].capture for photo in scored.photos]
    return occasions(predictions(), model.background, min_score=cut, captures=captures)
