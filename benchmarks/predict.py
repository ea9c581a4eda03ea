"""`predict` as a whole process, against the model card's loop and a script on OpenVINO."""

from collections.abc import Iterator

import eventrec
from benchmarks.bench import LOOP, SCRIPTS, Bench, Row, process, side_by_side
from benchmarks.open_archive import deal

SCRIPT = "The OpenVINO script"


def five_events(bench: Bench, turn: int) -> tuple[str, str]:
    """The flag for a group of the classes. It is another group in each round."""
    groups = deal(sorted({path.parent.name for path in bench.split("val")}))
    return "--labels", ",".join(groups[turn * len(groups) // 3])


def rows(bench: Bench) -> Iterator[Row]:
    work, paths = bench.work, bench.spread(bench.split("val") + bench.split("train"))
    for recipe in ("default", "fast"):
        eventrec.fit(bench.data, recipe).save(work / recipe)
    for turn in range(3):  # so that the names have been read
        bench.predict(paths[:1], *five_events(bench, turn), "--recipe", "screened")
    script = (SCRIPTS / "openvino_bfloat16.py", work / "siglip.xml", work / "theirs.npy")
    process(*script, paths[0])
    bench.loop(paths[:1], offline="0")

    seconds = side_by_side(
        {
            LOOP: lambda _: bench.loop(paths),
            SCRIPT: lambda _: process(*script, *paths).seconds,
            "default, with a model": lambda _: bench.predict(paths, "--model", work / "default"),
            "default, five names": lambda turn: bench.predict(paths, *five_events(bench, turn)),
            "`screened`, five names": lambda turn: bench.predict(
                paths, *five_events(bench, turn), "--recipe", "screened"
            ),
            "`fast`, with a model": lambda _: bench.predict(paths, "--model", work / "fast"),
        }
    )
    peers = {name: seconds.pop(name) for name in (LOOP, SCRIPT)}
    for name, ours in seconds.items():
        for peer, theirs in peers.items():
            yield Row(f"`predict`, {name}, {len(paths):,} photos", ours, peer, theirs)
