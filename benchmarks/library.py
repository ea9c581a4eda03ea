"""The library's commands on small photos with synthetic vectors, and a search of ten times as many.

A synthetic vector is a mixture of two real photos' vectors, so no network runs on the archive.
"""

import csv
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import psutil
import torch
from torch import Tensor
from torch.nn import functional as F

import eventrec
from benchmarks.archive import ALBUM, make_photos
from benchmarks.bench import EVENTREC, Bench, Row, process, timed
from eventrec.fitting.extract import pipeline_of
from eventrec.inference.options import RunOptions
from eventrec.library.store import opened
from eventrec.library.updating import add_files
from eventrec.library.vectors import BLOCK, Block, vectors_of
from eventrec.photos.find import LeftOut, find_photos

ANSWERS, EVENTS = 200, 5
MOST_EMBEDDED = 10_000  # photos


def rows(bench: Bench) -> Iterator[Row]:
    work, sources = bench.work, bench.split("train")
    make_photos(work / "all", sources, bench.archive)
    albums = sorted((work / "all").iterdir())
    tenth = bench.archive // 10
    for count, photos in (
        (ALBUM, albums[:1]),
        (tenth, albums[::10]),
        (bench.archive, [work / "all"]),
    ):
        library = work / f"{count}.sqlite"
        seconds, events = make_library(library, photos, sources)
        yield Row(f"Reading new files, without the network, {count:,}", seconds)
        model = ("--model", work / "model")
        repeated = {
            "`scan`, unchanged": ("scan", *photos),
            "`learn`": ("learn", "--labels", ",".join(events), "--out", work / "model", "--force"),
            "`suggest`": ("suggest", *model),
            "`similar`": ("similar", sources[0]),
            "`occasions`": ("occasions", *model),
            "`labels export`": ("labels", "export"),
        }
        tag, untag = ("tag", *photos, *model, "--no-reject"), ("tag", *photos, "--remove")
        in_turn = {"`tag`, all new": tag, "`tag`, unchanged": tag, "`tag --remove`": untag}
        if count <= MOST_EMBEDDED:
            in_turn["`tag --embed`"] = (*tag, "--embed")
            in_turn["`tag --remove --embed`"] = (*untag, "--embed")
        for jobs, runs in ((repeated, 3), (in_turn, 1)):
            for title, words in jobs.items():
                costs = [process(*EVENTREC, *words, "--library", library) for _ in range(runs)]
                seconds, gigabytes = sorted(costs)[runs // 2]
                yield Row(f"{title}, {count:,}", seconds, result=f"{gigabytes:.2f} GB")
        eventrec.scan(photos, library=library)  # since embedding has changed the files
        for title, call in _calls(library, photos, events, work).items():
            yield Row(f"{title}, {count:,}", timed(call)[0])
    _add_photos_without_files(library, sources, 9 * bench.archive)
    command = [sys.executable, "-m", "benchmarks.library", str(library), str(sources[0])]
    opening, *searches, gigabytes = map(float, subprocess.check_output(command).split())
    yield Row(f"Opening a search of {10 * bench.archive:,}", opening)
    for kind, seconds in zip(("photo", "known sentence", "new sentence"), searches, strict=True):
        yield Row(f"Searching them by a {kind}", seconds, result=f"{gigabytes:.2f} GB")


def _calls(
    library: Path, photos: Sequence[Path], events: list[str], work: Path
) -> dict[str, Callable[[], object]]:
    model, answers = eventrec.load(work / "model"), work / "answers.csv"
    example = next(photos[0].rglob("*.jpg"))
    return {
        "`eventrec.scan`": lambda: eventrec.scan(photos, library=library),
        "`eventrec.learn`": lambda: eventrec.learn(events, library=library),
        "`eventrec.suggest`": lambda: eventrec.suggest(model, library=library),
        "`eventrec.similar`": lambda: eventrec.similar(example, library=library),
        "`eventrec.library_occasions`": lambda: eventrec.library_occasions(model, library=library),
        "`eventrec.export_labels`": lambda: eventrec.export_labels(
            answers, library=library, force=True
        ),
    }


def make_library(
    library: Path, photos: Sequence[Path], sources: Sequence[Path]
) -> tuple[float, list[str]]:
    """Gives the seconds that reading the files took, and the events that have answers."""
    paths, left_out = find_photos(photos, LeftOut()), LeftOut()
    with opened(library, "write") as store:
        seconds, added = timed(lambda: add_files(store, paths, left_out))
    main = _store_vectors(library, list(added.values()), sources)
    names = sorted({path.parent.name for path in sources})
    events = names[:: len(names) // EVENTS][:EVENTS]
    labels = [(path, sources[row].parent.name) for path, row in zip(added, main, strict=True)]
    yes = [(path, name) for path, name in labels if name in events][: ANSWERS // 2]
    none = [(path, "Non-Class") for path, name in labels if name not in events][: ANSWERS // 2]
    with (file := library.with_suffix(".csv")).open(
        "w", encoding="utf-8", newline=""
    ) as opened_file:
        csv.writer(opened_file).writerows(yes + none)
    eventrec.import_labels(file, library=library)
    return seconds, events


def _store_vectors(library: Path, photos: list[int], sources: Sequence[Path]) -> list[int]:
    """Gives the source that has the larger share of each."""
    pipeline = pipeline_of("default", RunOptions())
    real: Tensor = torch.stack(
        [p.vector for p in pipeline.encode(sources, "Sources") if p.vector is not None]
    )
    pairs = torch.randint(len(real), (len(photos), 2), generator=torch.Generator().manual_seed(0))
    with opened(library, "write") as store, vectors_of(store, pipeline, LeftOut()) as vectors:
        vectors.widths = [real.shape[1]]
        for start in range(0, len(photos), BLOCK):
            first, second = real[pairs[start : start + BLOCK]].unbind(1)
            vectors.save(Block(photos[start : start + BLOCK], F.normalize(3 * first + second)))
    return pairs[:, 0].tolist()


def _add_photos_without_files(library: Path, sources: Sequence[Path], count: int) -> None:
    with opened(library, "write") as store, store.transaction() as db:
        (last,) = db.execute("SELECT max(id) FROM images").fetchone()
        photos = list(range(last + 1, last + 1 + count))
        db.executemany("INSERT INTO images VALUES (?1, ?1, ?1, 1)", zip(photos))
        db.executemany(
            "INSERT INTO files (folder, name, image, missing, raw) "
            "VALUES (CAST('/none' AS BLOB), CAST(?1 AS BLOB), ?1, 0, 0)",
            zip(photos),
        )
    _store_vectors(library, photos, sources)


def _search(library: str, photo: str) -> None:
    opening, search = timed(lambda: eventrec.LibrarySearch(library=library))
    search.find("a parade"), search.find(photo)
    fresh = [f"a crowd of {torch.randint(10**9, ()).item()} people" for _ in range(9)]
    medians = [
        statistics.median(timed(lambda q=query: search.find(q))[0] for query in queries)  # type: ignore[misc]
        for queries in ([photo] * 9, ["a parade"] * 9, fresh)
    ]
    print(opening, *medians, psutil.Process().memory_info().rss / 1e9)


if __name__ == "__main__":
    _search(*sys.argv[1:])
