"""`tag` and `untag`: from photos to their sidecar files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from eventrec.errors import EventrecError, reason
from eventrec.files import NO_ROOM, StrPath
from eventrec.keywords.policy import Policy
from eventrec.keywords.sidecars import Action, Rule, edit, sidecars_of
from eventrec.library.catalogue import read_tagged
from eventrec.library.history import AnswerReader, ever_given, name_events
from eventrec.library.importing import Sheet, import_sheets
from eventrec.library.store import Library, opened
from eventrec.library.stored_files import StoredFile, stored_file
from eventrec.library.survey import Survey
from eventrec.library.updating import Updater, in_chunks, read_files
from eventrec.photos.find import LeftOut, as_paths, find_photos
from eventrec.photos.metadata.fields import Keyword
from eventrec.photos.metadata.read import read_companions
from eventrec.terminal import progress

if TYPE_CHECKING:
    from eventrec.model.model import Model

Grouping = Literal["occasion", "folder"]


@dataclass(frozen=True)
class Change:
    action: Action
    photo: Path
    sidecar: Path
    keywords: Sequence[str]  # the photo's events afterwards

    @property
    def keyword(self) -> str | None:
        return ", ".join(self.keywords) or None


@dataclass
class Tagging:
    actions: Counter[Action] = field(default_factory=Counter)
    left_out: LeftOut = field(default_factory=LeftOut)


@dataclass(frozen=True)
class Writer:
    """Changes sidecars, and counts what it does in `job`."""

    job: Tagging
    adobe: bool
    dry_run: bool
    on_change: Callable[[Change], object]

    def write(self, photo: Path, rule: Rule) -> bool:
        """Returns whether a sidecar changed."""
        changed = False
        for sidecar in sidecars_of(photo, self.adobe):
            try:
                action, keywords = edit(photo, sidecar, rule, self.dry_run)
            except (OSError, ValueError) as error:
                if getattr(error, "errno", None) in NO_ROOM:  # and so for every other sidecar
                    raise
                self.job.left_out.skip(sidecar, reason(error))
                continue
            self.job.actions[action] += 1
            if action != "keep":
                changed = not self.dry_run
                self.on_change(Change(action, photo, sidecar, [k[-1] for k in keywords]))
        return changed


def tag(
    photos: StrPath | Iterable[StrPath],
    model: Model | None,
    *,
    parent: str | None = None,
    min_score: float | None = None,
    reject: bool = True,
    by: Grouping | None = None,
    corrections: StrPath | Iterable[StrPath] | None = None,
    descriptions: Mapping[str, list[str]] | None = None,
    library: StrPath | None = None,
    adobe: bool = False,
    dry_run: bool = False,
    on_change: Callable[[Change], object] = lambda change: None,
) -> Tagging:
    """Put each photo's events in its sidecar: those that a person gave it, or else the model's.

    Without a model, only people's answers are written.
    `parent` is the keyword to file events under; by default they stay where they are. With `by`,
    photos share the event of their occasion or folder. `corrections` are label files to import
    first. `descriptions` are those that the model was made with, for the library to remember.
    `adobe` names a new sidecar photo.xmp instead of photo.jpg.xmp. `min_score` and `reject` are
    as for `Model.predict`.
    """
    job, roots, events = Tagging(), as_paths(photos), model.events if model else []
    if model:
        _check_model(model, reject, min_score)
    background = model.background if model else None
    sheets = [Sheet(file, job.left_out, background) for file in as_paths(corrections or ())]
    paths = find_photos(roots, job.left_out)
    with opened(library, "rehearse" if dry_run else "write") as store:
        name_events(store, "tag", {e: (descriptions or {}).get(e, []) for e in events})
        import_sheets(store, sheets, job.left_out, {}, only_new=True)
        if model:
            from eventrec.library.guessing import guess_events, scan_and_score  # and torch

            files, scored = scan_and_score(store, model, roots, paths, job.left_out, reject)
            cut = model.least_score(reject, min_score)
            guesses = guess_events(store, files, scored, cut, background, by)
        else:
            files = [stored_file(store, file) for file in read_files(store, paths, job.left_out)]
            guesses = {file.photo: None for file in files}
        writer = Writer(job, adobe, dry_run, on_change)
        write_keywords(store, files, guesses, events, parent, writer)
    return job


def _check_model(model: Model, reject: bool, min_score: float | None) -> None:
    from eventrec.model.none import NOTHING_TEACHES_NONE, REMEDIES

    model.least_score(reject, min_score)
    if reject and not model.knows_none:
        raise EventrecError(
            f"{NOTHING_TEACHES_NONE}; {REMEDIES}, or add --no-reject to give every photo a keyword."
        )


def write_keywords(
    library: Library,
    files: Sequence[StoredFile],
    guesses: Mapping[int, str | None],
    model_events: Sequence[str],
    parent: str | None,
    writer: Writer,
) -> None:
    """A photo that is absent from `guesses` could not be read, and its sidecar is left alone."""
    reader, given, left_out = AnswerReader(), ever_given(library), writer.job.left_out
    chosen = None if parent is None else (parent,) if parent else ()
    usual = _usual_parent(files)

    def current_policy() -> Policy:
        return Policy(reader.read(library), given, model_events, chosen, usual)

    def rule(policy: Policy, file: StoredFile) -> Rule:
        return partial(policy.keywords, file.photo, file.earlier_photo, guesses.get(file.photo))

    policy, readable = current_policy(), [file for file in files if file.photo in guesses]
    to_edit = [file.path for file in readable if not _is_right(file, rule(policy, file))]
    writer.job.actions["keep"] += len(readable) - len(to_edit)

    # Hours may have passed since the scan, so look for new answers just before each edit.
    updater, changed = Updater(library, left_out), []
    with progress("Writing keywords", len(to_edit)) as advance:
        for chunk in in_chunks(Survey(library, left_out).files(to_edit)):
            now = [stored_file(library, found) for found in updater.update(chunk)]
            policy = current_policy()
            for file in now:
                if file.photo in guesses and writer.write(file.path, rule(policy, file)):
                    changed.append(file.path)
            advance(len(chunk))
    read_files(library, changed, left_out)


def _is_right(file: StoredFile, rule: Rule) -> bool:
    """Whether the library shows that the file's sidecar needs no change, so it needn't be read."""
    tagged = file.tagged
    return file.sidecars < 2 and not tagged.removed and set(rule(tagged.kept)) == set(tagged.kept)


def _usual_parent(files: Iterable[StoredFile]) -> Keyword:
    parents = Counter(keyword[:-1] for file in files for keyword in file.tagged.kept)
    return parents.most_common(1)[0][0] if parents else ()


def untag(
    photos: StrPath | Iterable[StrPath],
    *,
    library: StrPath | None = None,
    dry_run: bool = False,
    on_change: Callable[[Change], object] = lambda change: None,
) -> Tagging:
    """Take out of the photos' sidecars what `tag` added, and nothing else. Answers stay."""
    job = Tagging()
    paths, writer = find_photos(photos, job.left_out), Writer(job, False, dry_run, on_change)
    # The record is all that shows an answer given in a catalogue, so keep those first.
    corrected = list(filter(_has_a_correction, paths))
    if corrected and not dry_run:
        with opened(library, "write") as store:
            read_files(store, corrected, job.left_out)
    with progress("Removing keywords", len(paths)) as advance:
        for path in paths:
            writer.write(path, lambda existing: [])
            advance(1)
    return job


def _has_a_correction(photo: Path) -> bool:
    beside = read_companions(photo, [sidecar.name for sidecar in sidecars_of(photo)])
    return bool(read_tagged(photo.name, beside.sidecars).removed)
