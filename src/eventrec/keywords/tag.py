"""`tag`: from photos to their keywords."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Literal

from eventrec.errors import EventrecError, UsageError
from eventrec.files import StrPath
from eventrec.keywords.embedding import Embedder
from eventrec.keywords.policy import Policy
from eventrec.keywords.programs import Naming, ProgramName, advice, program_named
from eventrec.keywords.sidecars import Rule
from eventrec.keywords.writer import Change, Tagging, Writer
from eventrec.library.catalogue import Tagged
from eventrec.library.history import AnswerReader, ever_given, name_events
from eventrec.library.importing import Sheet, import_sheets
from eventrec.library.store import Library, opened
from eventrec.library.stored_files import StoredFile, mark_checked, stored_file
from eventrec.library.survey import Found, Survey
from eventrec.library.updating import Updater, in_chunks, read_files
from eventrec.photos.find import as_paths, find_photos
from eventrec.photos.metadata.fields import Keyword
from eventrec.terminal import progress

if TYPE_CHECKING:
    from eventrec.model.model import Model

Grouping = Literal["occasion", "folder"]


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
    program: ProgramName | None = None,
    adobe: bool = False,
    embed: bool = False,
    keep_times: bool = False,
    dry_run: bool = False,
    on_change: Callable[[Change], object] = lambda change: None,
) -> Tagging:
    """Put each photo's events in its sidecar: those that a person gave it, or else the model's.

    Without a model, only people's answers are written.
    `parent` is the keyword to file events under; by default they stay where they are. With `by`,
    photos share the event of their occasion or folder. `corrections` are label files to import
    first. `descriptions` are those that the model was made with, for the library to remember.
    `min_score` and `reject` are as for `Model.predict`.

    `program` chooses the names and fields for that catalogue, and `adobe` makes sidecars named
    photo.xmp. With `embed`, keywords go inside the photos that can hold them, whose modification
    times then advance unless `keep_times`.
    """
    catalogue = program_named(program) if program else None
    naming: Naming | None = "photo.xmp" if adobe else catalogue.naming if catalogue else None
    if catalogue and catalogue.naming not in (None, naming):
        raise UsageError(f"{catalogue.title} reads {catalogue.naming}, so leave out --adobe.")
    job, roots, events = Tagging(), as_paths(photos), model.events if model else []
    if model:
        _check_model(model, reject, min_score)
    background = model.background if model else None
    sheets = [Sheet(file, job.left_out, background) for file in as_paths(corrections or ())]
    paths = find_photos(roots, job.left_out)
    with (
        Embedder(keep_times) if embed else nullcontext() as embedder,
        opened(library, "rehearse" if dry_run else "write") as store,
    ):
        name_events(store, "tag", {e: (descriptions or {}).get(e, []) for e in events})
        import_sheets(store, sheets, job.left_out, {}, only_new=True)
        if model:
            from eventrec.library.guessing import guess_events, scan_and_score  # and torch

            cut = model.least_score(reject, min_score)
            files, scored = scan_and_score(store, model, roots, paths, job.left_out, reject, cut)
            guesses = guess_events(store, files, scored, cut, background, by)
        else:
            files = [stored_file(store, file) for file in read_files(store, paths, job.left_out)]
            guesses = {file.photo: None for file in files}
        writer = Writer(job, dry_run, on_change, embedder, catalogue, naming)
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
    reader, given, job = AnswerReader(), ever_given(library), writer.job
    chosen = None if parent is None else (parent,) if parent else ()
    usual = _usual_parent(files)

    def current_policy() -> Policy:
        return Policy(reader.read(library), given, model_events, chosen, usual)

    def rule(policy: Policy, file: StoredFile) -> Rule:
        return partial(policy.keywords, file.photo, file.earlier_photo, guesses.get(file.photo))

    policy, to_edit, only_in_sidecars = current_policy(), [], []
    for file in files:
        if file.photo not in guesses:
            continue
        wanted, inside = set(rule(policy, file)(file.tagged.kept)), set(file.tagged.embedded)
        if _is_right(file.tagged, wanted, writer.choices) and not writer.has_rival(file.found):
            job.actions["keep"] += 1
        else:
            to_edit.append(file.found.location)
        if wanted != inside and not (writer.embedder and writer.embeds(file.path)):
            job.outdated_inside += bool(inside - wanted)
            only_in_sidecars += [file.found.name] if wanted else []
    if writer.program:
        job.advice = advice(writer.program, only_in_sidecars, writer.embedder is not None)

    # Hours may have passed since the scan, so look for new answers just before each edit.
    updater, done = Updater(library, job.left_out), []
    with progress("Writing keywords", len(to_edit)) as advance:
        for chunk in in_chunks(Survey(library, job.left_out).files(to_edit)):
            now = [stored_file(library, found) for found in updater.update(chunk)]
            policy = current_policy()
            for file in now:
                if file.photo in guesses:
                    keywords = writer.write(file.path, rule(policy, file), file.tagged)
                    done.append((file.found, keywords))
            advance(len(chunk))
    if not writer.dry_run:
        _remember(library, done, writer)


def _is_right(tagged: Tagged, wanted: set[Keyword], choices: str) -> bool:
    """Whether the library shows that a photo's files need no change, so they needn't be read."""
    if tagged.checked is None:
        return not (wanted or tagged.kept or tagged.removed)
    last_choices, last_keywords = tagged.checked
    return wanted == set(last_keywords) and choices in ("", last_choices)


def _remember(
    library: Library, done: Sequence[tuple[Found, list[Keyword] | None]], writer: Writer
) -> None:
    """Read the files again, so that the library can tell a person's later changes from ours."""
    before = {found.key: (found.stamp, keywords) for found, keywords in done}
    checked = []
    for found in read_files(library, [found.location for found, _ in done], writer.job.left_out):
        stamp, keywords = before[found.key]
        # If someone else has edited the photo meanwhile, its sidecar has yet to follow.
        if keywords is not None and (found.stamp == stamp or writer.embeds(found.path)):
            checked.append((found, writer.choices, keywords))
    mark_checked(library, checked)


def _usual_parent(files: Iterable[StoredFile]) -> Keyword:
    parents = Counter(keyword[:-1] for file in files for keyword in file.tagged.kept)
    return parents.most_common(1)[0][0] if parents else ()
