"""`labels export`: every answer, as a label file that `labels import` reads back whole."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from eventrec.files import StrPath, check_writable
from eventrec.library.history import read_answers
from eventrec.library.images import digests_of
from eventrec.library.importing import NOT_FOUND
from eventrec.library.locating import last_seen
from eventrec.library.store import Library, opened
from eventrec.tables import csv_lines, save_lines
from eventrec.words.names import BACKGROUND

HEADINGS = ("path", "label", "not", "event_descriptions", "eventrec_id")


def export_labels(output: StrPath, *, library: StrPath | None = None, force: bool = False) -> None:
    """Write the answers to a CSV file. An existing file is replaced only with `force`."""
    check_writable(Path(output), force)
    with opened(library, "read") as store:
        store.refuse_as_output(Path(output))
        save_lines(Path(output), answer_lines(store), "csv")


def answer_lines(library: Library) -> Iterator[str]:
    return csv_lines(HEADINGS, _rows(library))


def _rows(library: Library) -> Iterator[tuple[str, ...]]:
    answers = read_answers(library)
    descriptions = dict(answers.events)  # each is written once, with the event's first photo
    for photo, answer in sorted(answers.photos.items()):
        digests = digests_of(library, photo)
        # Never a path that another photo has now, since `run` reads only the path.
        path = last_seen(library, photo) or Path(NOT_FOUND, f"{digests[0][:16]}.jpg")
        rejected = _cell(sorted(answer.rejected)) or ("[]" if answer.none else "")
        for label in answer.events or [BACKGROUND if answer.none else ""]:
            yield str(path), label, rejected, _cell(descriptions.pop(label, ())), " ".join(digests)
            rejected = ""


def _cell(texts: Iterable[str]) -> str:
    found = list(texts)
    if len(found) > 1 or any(text.startswith("[") for text in found):
        return json.dumps(found, ensure_ascii=False)
    return "".join(found)
