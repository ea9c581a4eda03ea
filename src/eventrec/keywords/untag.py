"""`tag --remove`: taking out the keywords that `tag` added."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from functools import lru_cache
from pathlib import Path

from eventrec.files import StrPath
from eventrec.keywords.embedding import Embedder
from eventrec.keywords.writer import Change, Tagging, Writer
from eventrec.library.catalogue import Tagged, read_tagged
from eventrec.library.store import opened
from eventrec.library.updating import read_files
from eventrec.photos.find import LeftOut, as_paths, find_photos, find_sidecars, is_sidecar, walk
from eventrec.photos.metadata.embedded import read_blocks
from eventrec.photos.metadata.read import companions, names_in, read_companions
from eventrec.photos.path_list import PathList
from eventrec.terminal import progress


def untag(
    photos: StrPath | Iterable[StrPath],
    *,
    library: StrPath | None = None,
    embed: bool = False,
    keep_times: bool = False,
    dry_run: bool = False,
    on_change: Callable[[Change], object] = lambda change: None,
) -> Tagging:
    """Take out of sidecars what `tag` added, and nothing else. Answers stay.

    In a folder, that includes sidecars whose photos are gone. With `embed`, keywords are taken
    out of the photos too; their modification times then advance unless `keep_times`.
    """
    job, roots = Tagging(), as_paths(photos)
    named = [root for root in roots if not root.is_dir() and not is_sidecar(root.name)]
    sidecars = list(find_sidecars(roots, LeftOut()))
    places = [root for root in roots if not is_sidecar(root.name)]
    # A folder may have only sidecars left in it.
    has_photos = any(not root.is_dir() or any(walk(root, LeftOut())) for root in places)
    paths = find_photos(places, job.left_out) if has_photos or not sidecars else PathList(())
    done: set[Path] = set()

    def note(change: Change) -> None:
        if dry_run or change.action == "delete":
            done.add(change.sidecar)
        on_change(change)

    with Embedder(keep_times) if embed else nullcontext() as embedder:
        writer = Writer(job, dry_run, note, embedder)
        corrected, embedded = _look_at(paths)
        # The record is all that shows an answer given in a catalogue, so keep those first.
        if corrected and not dry_run:
            with opened(library, "write") as store:
                read_files(store, corrected, job.left_out)
        with progress("Removing keywords", len(embedded) + len(sidecars) + len(named)) as advance:
            for path in dict.fromkeys([*embedded, *named]):
                inside = embedded.get(path, Tagged())
                job.outdated_inside += path in embedded and not writer.embeds(path)
                writer.write(path, lambda existing: [], Tagged().with_embedded(inside))
                advance(1)
            for path in sidecars:
                if path not in done:
                    writer.clear(path)
                advance(1)
    job.actions["keep"] = max(0, len(paths) - job.actions.total() + job.actions["keep"])
    return job


def _look_at(photos: PathList) -> tuple[list[Path], dict[Path, Tagged]]:
    """Those from which a person has removed a keyword, and those with a record inside."""
    corrected, embedded, listing = [], {}, lru_cache(maxsize=256)(names_in)
    with progress("Reading photos", len(photos)) as advance:
        for photo in photos:
            inside = Tagged()
            with suppress(OSError):
                inside = read_tagged("", read_blocks(photo).packets)
            beside = read_companions(photo, companions(photo.name, listing(photo.parent)))
            if inside.removed or read_tagged(photo.name, beside.sidecars).removed:
                corrected.append(photo)
            if inside.kept or inside.removed:
                embedded[photo] = inside
            advance(1)
    return corrected, embedded
