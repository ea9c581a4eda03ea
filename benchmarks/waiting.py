"""Jobs in which a person waits for one answer, as whole processes."""

import secrets
import tempfile
from collections.abc import Iterator

import eventrec
from benchmarks.bench import EVENTREC, LOOP, Bench, Row, process, side_by_side

NAMES = "wedding,parade,concert"


def rows(bench: Bench) -> Iterator[Row]:
    work, photo = bench.work, bench.split("val")[:1]
    eventrec.fit(bench.data).save(work / "model")
    eventrec.scan(bench.data / "val", library=(library := work / "library.sqlite"))
    bench.predict(photo, "--labels", NAMES)
    bench.loop(photo, offline="0")

    def new_words() -> str:
        return f"a feast in {secrets.token_hex(3)}"

    seconds = side_by_side(
        {
            LOOP: lambda _: bench.loop(photo),
            "One photo": lambda _: bench.predict(photo, "--model", work / "model"),
            "One photo, with a new name": lambda _: bench.predict(
                photo, "--labels", f"{NAMES},{new_words()}"
            ),
            "A new search": lambda _: (
                process(*EVENTREC, "similar", new_words(), "--library", library).seconds
            ),
            "The first `predict --labels` after the download": lambda _: bench.predict(
                photo, "--labels", NAMES, cache=tempfile.mkdtemp(dir=work)
            ),
        }
    )
    loop = seconds.pop(LOOP)
    for name, ours in seconds.items():
        yield Row(name, ours, f"{LOOP}, one photo", loop)
