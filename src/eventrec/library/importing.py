"""`labels import`: the rows of label files as answers."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from eventrec.errors import EventrecError
from eventrec.files import StrPath
from eventrec.library.answers import Answers, Statement
from eventrec.library.history import read_answers, record, said_by
from eventrec.library.images import image_of, join, photos_of
from eventrec.library.store import Library, opened
from eventrec.library.survey import file_key
from eventrec.library.updating import add_files
from eventrec.photos.find import LeftOut, as_paths, is_raw, must_exist, no_photos
from eventrec.photos.label_file import LabelRow, label_rows, none_exists
from eventrec.photos.labelled import read_entries
from eventrec.table_reader import refuse_workbook
from eventrec.terminal import counted, log
from eventrec.words.lists import MAX_CLASSES, Described, Labels, class_name, described
from eventrec.words.names import BACKGROUND, name_key
from eventrec.words.spelling import is_slip

NONE_NAMES = {name_key(name) for name in (BACKGROUND, "none", "(none)")}
NOT_FOUND = "(not found)"  # the folder in an export of a photo that has no path


@dataclass(frozen=True)
class Imported:
    action: int | None  # its number in the history; None if nothing was stored
    photos: int


@dataclass
class _Said:
    """What one file says of one photo."""

    lines: list[int] = field(default_factory=list)
    events: list[str] = field(default_factory=list)
    rejected: list[str] | None = None
    none: bool = False


def import_labels(
    files: StrPath | Iterable[StrPath],
    *,
    labels: Labels | None = None,
    library: StrPath | None = None,
    left_out: LeftOut | None = None,
) -> list[Imported]:
    """Store the answers in label files or class folders. A later file overrules an earlier.

    `labels` names more events, so that the files' answers of none rule those out too.
    """
    left_out = left_out or LeftOut()
    sheets = [Sheet(file, left_out) for file in as_paths(files)]
    names = {} if labels is None else described(labels)
    with opened(library, "write") as store:
        return import_sheets(store, sheets, left_out, names)


class Sheet:
    """A label file, read before the library is opened."""

    def __init__(self, file: Path, left_out: LeftOut, background: str | None = None):
        must_exist(file)
        refuse_workbook(file)  # that of Numbers can be a folder
        self.file = file
        if file.is_dir():
            entries = enumerate(read_entries(file, left_out), 1)
            rows = [LabelRow(n, entry.path, entry.label or "", True, {}) for n, entry in entries]
        else:
            rows = list(label_rows(file, left_out))
        if not rows:
            raise no_photos(file, left_out)
        self._none = NONE_NAMES | ({name_key(background)} if background else set())
        # A person who answered none had these before them, even if no answer names them.
        self._offered = sorted({row.label for row in rows if self._is_event(row.label)})
        if len(self._offered) > MAX_CLASSES:
            raise EventrecError(
                f"{file} has over {MAX_CLASSES:,} different labels; check that the column headed "
                "'label' holds the events."
            )
        self.rows = [row for row in rows if row.checked and (row.label or row.others.get("not"))]
        left_out.unlabelled += sum(row.checked for row in rows) - len(self.rows)

    def _is_event(self, label: str) -> bool:
        return bool(label) and name_key(label) not in self._none

    def names(self) -> Described:
        """The events that its answers name, with any descriptions."""
        found: Described = {}
        for row in self.rows:
            for name in self._list(row, "not"):
                found.setdefault(name, [])
            if self._is_event(row.label):
                texts = self._list(row, "event_descriptions")
                found[row.label] = texts or found.get(row.label, [])
        return found

    def statements(
        self, photos: Sequence[int | None], answers: Answers
    ) -> dict[int, list[Statement]]:
        """For each photo. `photos` has that of each row, and `answers` knows the sheet's events."""
        by_photo: dict[int, _Said] = defaultdict(_Said)
        for row, photo in zip(self.rows, photos, strict=True):
            if photo is not None:
                said = by_photo[photo]
                said.lines.append(row.line)
                said.none |= bool(row.label) and not self._is_event(row.label)
                said.events += [answers.event(row.label)] if self._is_event(row.label) else []
                if row.others.get("not"):
                    named = map(answers.event, self._list(row, "not"))
                    said.rejected = [*(said.rejected or ()), *named]
        known = tuple(dict.fromkeys([*answers.events, *map(answers.event, self._offered)]))
        return {photo: list(self._of(photo, said, known)) for photo, said in by_photo.items()}

    def _of(self, photo: int, said: _Said, known: tuple[str, ...]) -> Iterator[Statement]:
        if said.events and (said.none or set(said.events) & set(said.rejected or ())):
            paths = dict.fromkeys(str(row.path) for row in self.rows if row.line in said.lines)
            raise EventrecError(
                f"{self.file} says both that a photo shows {said.events[0]} and that it doesn't "
                f"({' and its copy '.join(list(paths)[:2])}, line {said.lines[-1]}); keep one."
            )
        if said.none:
            yield Statement(
                "none", photo, texts=known if said.rejected is None else (*said.rejected,)
            )
            return
        for event in said.rejected or ():
            yield Statement("not", photo, event)
        for place, event in enumerate(dict.fromkeys(said.events)):
            yield Statement("also" if place else "is", photo, event)

    def _list(self, row: LabelRow, heading: str) -> list[str]:
        """A cell holds one text, or several as a JSON list."""
        cell = row.others.get(heading, "")
        try:
            texts = msgspec.json.decode(cell, type=list[str]) if cell.startswith("[") else [cell]
        except msgspec.MsgspecError:
            example = json.dumps(["parade", "wedding"])
            raise EventrecError(
                f"{self.file}, line {row.line}: the list under '{heading}' isn't like {example}."
            ) from None
        return [text for text in map(class_name, texts) if text]


def import_sheets(
    library: Library,
    sheets: Sequence[Sheet],
    left_out: LeftOut,
    names: Described,
    *,
    only_new: bool = False,
) -> list[Imported]:
    """An action for each sheet; all are stored, or none.

    `only_new` passes over what the same file has said before, so that giving it again doesn't
    overrule the answers that have come since.
    """
    paths = sorted({row.path for sheet in sheets for row in sheet.rows if os.path.exists(row.path)})
    scanned = add_files(library, paths, left_out)
    with library.transaction():
        return [
            _import(library, sheet, _match(library, sheet, scanned, left_out), names, only_new)
            for sheet in sheets
        ]


def _import(
    library: Library, sheet: Sheet, photos: list[int | None], names: Described, only_new: bool
) -> Imported:
    source, answers = f"import {os.path.abspath(sheet.file)}", read_answers(library)
    naming = answers.naming(sheet.names() | names)
    for statement in naming:
        _warn_of_a_slip(statement, answers)
        answers.apply(statement)
    by_photo = sheet.statements(photos, answers)
    if only_new:
        earlier = said_by(library, source)
        by_photo = {p: said for p, said in by_photo.items() if _changes(earlier, p, said)}
    statements = [statement for said in by_photo.values() for statement in said]
    action = record(library, source, naming + statements)
    if action:
        words = "Imported answers for %s from %s; `eventrec labels undo %d` takes them back."
        log.info(words, counted(len(by_photo), "photo"), sheet.file, action)
    else:
        log.info("%s has no new answers.", sheet.file)
    return Imported(action, len(by_photo))


def _changes(answers: Answers, photo: int, statements: Sequence[Statement]) -> bool:
    before = answers.of(photo)
    for statement in statements:
        answers.apply(statement)
    after = answers.of(photo)
    return after != before and not (before.none and after.none)  # more events may be known now


def _warn_of_a_slip(statement: Statement, answers: Answers) -> None:
    if statement.kind != "name" or len(answers.events) > 500:  # each pair would be compared
        return
    for known in answers.events:
        if is_slip(statement.event, known, both_in_use=False):
            words = (
                "'%s' is a new event. If it means '%s', merge them with `eventrec labels rename`."
            )
            log.warning(words, statement.event, known)


def _match(
    library: Library, sheet: Sheet, scanned: dict[Path, int], left_out: LeftOut
) -> list[int | None]:
    """Each row's photo: by its identity, else its file, else the file that was last at its path."""
    images: list[int | None] = []
    paths_by_identity: dict[str, Path] = {}
    for row in sheet.rows:
        if identity := row.others.get("eventrec_id"):
            if paths_by_identity.setdefault(identity, row.path) != row.path:
                raise EventrecError(
                    f"{sheet.file}, line {row.line} repeats the eventrec_id of another path; "
                    "leave that cell empty in the rows that you add."
                )
            images.append(_restore(library, identity, row, sheet.file))
        else:
            images.append(scanned.get(row.path) or _last_at(library, row.path))
    if images and not any(images):
        raise none_exists(sheet.file, sheet.rows[0].path)
    for row, image in zip(sheet.rows, images, strict=True):
        if not image:
            left_out.skip(row.path, f"it matches no photo ({sheet.file}, line {row.line})")
    photos = iter(photos_of(library, filter(None, images)))
    return [next(photos) if image else None for image in images]


def _last_at(library: Library, path: Path) -> int | None:
    query = "SELECT image FROM files WHERE folder = ? AND name = ?"
    row = library.db.execute(query, file_key(path)).fetchone()
    return row[0] if row and not os.path.exists(path) else None


def _restore(library: Library, identity: str, row: LabelRow, file: Path) -> int:
    """The photo of an exported row. If its file is elsewhere, a later scan will know it."""
    if not re.fullmatch(r"[0-9a-f]{64}( [0-9a-f]{64})*", identity):
        raise EventrecError(
            f"{file}, line {row.line}: the eventrec_id is damaged; empty that cell."
        )
    images = [image_of(library, digest) for digest in identity.split()]
    photo = join(library, photos_of(library, images))
    if not os.path.lexists(row.path) and row.path.parent.name != NOT_FOUND:
        library.db.execute(
            "INSERT OR IGNORE INTO files (folder, name, image, missing, raw) "
            "VALUES (?, ?, ?, 1, ?)",
            (*file_key(row.path), photo, is_raw(row.path.name)),
        )
    return photo
