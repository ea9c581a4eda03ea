"""`predict` with a network that costs nothing: what is left is decoding and the serial work."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks.archive import make_photos
from benchmarks.bench import EVENTREC, Bench, Row, process, side_by_side
from eventrec.cli.app import main
from eventrec.inference.runner import Runner

SMALL = 10_000


def rows(bench: Bench) -> Iterator[Row]:
    make_photos(bench.work / "small", bench.split("train"), SMALL)
    flags = ("--labels", "wedding,parade,concert", "--output", bench.work / "out.jsonl", "--force")
    process(*EVENTREC, "predict", bench.split("val")[0], *flags)
    count = len(bench.split("train") + bench.split("val"))
    for title, folder, photos in (
        ("160 x 120", bench.work / "small", SMALL),
        ("DATA", bench.data, count),
    ):

        def run(_: int, folder: Path = folder) -> float:
            command = ("-m", "benchmarks.pipeline", bench.work / "serial", "predict", folder)
            cache = bench.cache_without_photos()
            return process(*command, *flags, EVENTREC_CACHE_DIR=cache).seconds

        (seconds,) = side_by_side({title: run}).values()
        serial = 1000 * float((bench.work / "serial").read_text()) / photos
        result = (
            f"{photos / seconds:,.0f} photos a second; {serial:.2f} ms a photo in the main thread"
        )
        yield Row(f"A free network, {photos:,} photos of {title}", seconds, result=result)


def _with_a_free_network(report: str, *arguments: str) -> None:
    vector = torch.randn(1, 1, 1, 768)
    Runner.open_engine = lambda _: lambda views: [vector.repeat(len(views), 1, 1, 1)]  # type: ignore[method-assign]
    start = time.thread_time()
    try:
        main(arguments)
    finally:
        Path(report).write_text(str(time.thread_time() - start))


if __name__ == "__main__":
    _with_a_free_network(*sys.argv[1:])
