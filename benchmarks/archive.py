"""Memory and time over an archive of small photos and one ten times its size, with `fast`."""

import random
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

import eventrec
from benchmarks.bench import EVENTREC, Bench, Row, process

ALBUM = 500


def rows(bench: Bench) -> Iterator[Row]:
    work = bench.work
    eventrec.fit(bench.data, "fast").save(model := work / "model")
    make_photos(work / "all", bench.split("train"), bench.archive)
    albums = sorted((work / "all").iterdir())
    for count, photos in ((bench.archive // 10, albums[::10]), (bench.archive, [work / "all"])):
        job = (*photos, "--model", model)
        predict = ("predict", *job, "--force", "--output", work / "all.jsonl")
        jobs = {
            "`predict`": predict,
            "`predict` again": predict,
            "`predict --report`": (*predict, "--report", work / "all.html"),
            "`extract`": ("extract", *job, "--force", "--output", work / "all.npz"),
            "`similar`": ("similar", "a marching band", *job),
            "`tag`": ("tag", *job),
            "`tag` again": ("tag", *job),
            "`tag --remove`": ("tag", *photos, "--remove"),
            "`duplicates`": ("duplicates", *photos),
        }
        cache, library = bench.cache_without_photos(), str(work / f"{count}.sqlite")
        for title, arguments in jobs.items():
            cost = process(
                *EVENTREC, *arguments, EVENTREC_CACHE_DIR=cache, EVENTREC_LIBRARY=library
            )
            yield Row(f"{title}, {count:,}", cost.seconds, result=f"{cost.gigabytes:.2f} GB")


def make_photos(folder: Path, sources: list[Path], count: int) -> None:
    """Each is a part of one photo beside a part of another, so that no two are copies."""
    draw = random.Random(0)
    photos = [eventrec.decode(path, 160).resize((224, 160)) for path in sources]
    for number in range(count):
        made = Image.new("RGB", (160, 120))
        for place, photo in zip((0, 80), draw.sample(photos, 2), strict=True):
            left, top = draw.randrange(144), draw.randrange(40)
            made.paste(photo.crop((left, top, left + 80, top + 120)), (place, 0))
        (album := folder / f"{number // ALBUM:04}").mkdir(parents=True, exist_ok=True)
        made.save(album / f"{number}.jpg")
