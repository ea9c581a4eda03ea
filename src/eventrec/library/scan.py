"""`scan`: adding photos to the library, with their vectors."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from eventrec.files import StrPath
from eventrec.fitting.extract import pipeline_of
from eventrec.inference.options import RunKeywords, RunOptions
from eventrec.inference.ray.cluster import RAY_CHUNK
from eventrec.library.images import photos_of
from eventrec.library.store import Library, opened
from eventrec.library.survey import Found, Survey
from eventrec.library.updating import CHUNK, Updater, in_chunks
from eventrec.library.vectors import Vectors, vectors_of
from eventrec.model.model import Model
from eventrec.photos.find import LeftOut, as_paths, find_photos, is_raw
from eventrec.photos.path_list import PathList
from eventrec.recipes.recipe import Recipe
from eventrec.terminal import progress


@dataclass(frozen=True)
class Scan:
    """Numbers of files."""

    found: int
    new: int
    changed: int
    missing: int  # since the last scan
    network_runs: int
    left_out: LeftOut


def scan(
    photos: StrPath | Iterable[StrPath],
    using: Model | Recipe | StrPath = "default",
    *,
    library: StrPath | None = None,
    **options: Unpack[RunKeywords],
) -> Scan:
    """Add new and changed photos to the library, with the vectors of a model or a recipe."""
    roots, left_out = as_paths(photos), LeftOut()
    paths = find_photos(roots, left_out)
    pipeline = pipeline_of(using, RunOptions(**options))
    with (
        opened(library, "write") as store,
        vectors_of(store, pipeline, left_out) as vectors,
        progress("Scanning", len(paths)) as advance,
    ):
        scanner = Scanner(store, vectors, left_out)
        for _ in scanner.run(paths, advance):
            pass
        return scanner.finish(roots)


class Scanner:
    """Without `vectors`, it only reads the files."""

    def __init__(self, library: Library, vectors: Vectors | None, left_out: LeftOut):
        self._library, self._vectors, self._left_out = library, vectors, left_out
        self._survey, self._updater = Survey(library, left_out), Updater(library, left_out)
        self._found = 0

    def run(
        self, paths: PathList, advance: Callable[[int], object], size: int = CHUNK
    ) -> Iterator[list[Found]]:
        """A chunk at a time, so that a file is still in memory when it is read for its vector."""
        vectors, self._found = self._vectors, len(paths)
        done = vectors.images_done() if vectors else set()
        size = RAY_CHUNK if vectors and vectors.pipeline.options.ray else size
        for chunk in in_chunks(self._survey.files(paths.strings()), size):
            files, computed = self._updater.update(chunk), 0
            current = {file.image for file in chunk}  # a file that has changed may have turned
            unsure = [file for file in files if not (file.image in done and file.image in current)]
            if vectors and unsure:
                photos = photos_of(self._library, (file.image for file in unsure))
                by_photo = preferred(zip((file.path for file in unsure), photos, strict=True))
                for block in vectors.compute(vectors.lacking(list(by_photo)), by_photo):
                    computed += len(block.photos)
                    advance(len(block.photos))
            advance(len(chunk) - computed)
            yield files

    def finish(self, roots: Sequence[Path]) -> Scan:
        self._updater.report()
        missing = self._survey.mark_missing(roots)
        runs = self._vectors.network_runs if self._vectors else 0
        new, changed = self._updater.new, self._updater.changed
        return Scan(self._found, new, changed, missing, runs, self._left_out)


def preferred(files: Iterable[tuple[Path, int]]) -> dict[int, Path]:
    """One file of each photo: the first, or the first JPEG if there is a raw file too."""
    chosen: dict[int, Path] = {}
    for path, photo in files:
        if photo not in chosen or (is_raw(chosen[photo].name) and not is_raw(path.name)):
            chosen[photo] = path
    return chosen
