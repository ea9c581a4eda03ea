"""eventrec occasions"""

from collections.abc import Sequence
from typing import Any

import eventrec
from eventrec.cli import options
from eventrec.cli.running import runs_networks
from eventrec.cli.show import finish, show_lines, show_table
from eventrec.inference.options import RunKeywords
from eventrec.photos.find import LeftOut, find_photos
from eventrec.tables import TextFormat, csv_lines, json_lines
from eventrec.terminal import counted, log

_FIELDS = ("name", "start", "end", "size", "event", "score", "cover")


@runs_networks
def occasions(
    photos: options.PhotosOrLibrary = None,
    model: options.ModelFile = None,
    labels: options.LabelList = None,
    labels_file: options.LabelsFile = None,
    vocabularies: options.Vocabularies = None,
    background: options.Background = None,
    recipe: options.Recipe = None,
    backbone: options.Backbones = None,
    form: options.ListFormat = "table",
    reject: options.Reject = True,
    min_score: options.MinScore = None,
    library: options.LibraryFile = None,
    strict: options.Strict = False,
    *,
    running: RunKeywords,
) -> None:
    """Group photos by when and where they were taken, and say which event each group shows."""
    left_out, names = LeftOut(), options.parse_labels(labels, labels_file, vocabularies)
    paths = find_photos(photos, left_out) if photos else None
    loaded = options.open_model(
        model, running, labels=names, background=background, recipe=recipe, backbone=backbone
    )
    cut = loaded.least_score(reject, min_score)

    from eventrec.model.none import NOTHING_TEACHES_NONE

    if reject and not loaded.knows_none:
        log.warning("%s, so it labels every occasion.", NOTHING_TEACHES_NONE)
    if paths:
        predictions = loaded.stream(paths, left_out, reject=reject, min_score=cut)
        found = eventrec.occasions(predictions, loaded.background, min_score=cut)
    else:
        found = eventrec.library_occasions(
            loaded, reject=reject, min_score=cut, library=library, left_out=left_out
        )
    _show(found, form)
    size = sum(occasion.size for occasion in found)
    log.info("%s in %s.", counted(size, "photo"), counted(len(found), "occasion"))
    finish(left_out, strict)


def _show(found: Sequence[eventrec.Occasion], form: TextFormat) -> None:
    if form == "jsonl":
        records = (_record(each) | {"photos": list(map(str, each.photos))} for each in found)
        show_lines(json_lines(records))
    elif form == "csv":
        show_lines(csv_lines(_FIELDS, (list(_record(each).values()) for each in found)))
    else:
        headings = ("Occasion", "Start", "End", "Cover", "Photos", "Score")
        show_table(headings, map(_cells, found), numbers=2)


def _record(occasion: eventrec.Occasion) -> dict[str, Any]:
    start, end = (time.isoformat() if time else None for time in (occasion.start, occasion.end))
    values = (occasion.name, start, end, occasion.size, occasion.event, occasion.score)
    return dict(zip(_FIELDS, (*values, str(occasion.cover)), strict=True))


def _cells(occasion: eventrec.Occasion) -> tuple[object, ...]:
    start, end = (f"{t:%Y-%m-%d %H:%M}" if t else "" for t in (occasion.start, occasion.end))
    score = "" if occasion.score is None else f"{occasion.score:.3f}"
    return occasion.name, start, end, occasion.cover, occasion.size, score
