"""Every command and API call on a small set, and on ten times the usual. The recipe is `fast`.

Only the first `run` of a size uses the network, so the other rows show all that isn't the network.
"""

import os
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest.mock import patch

import eventrec
from benchmarks.bench import EVENTREC, Bench, Row, medians, process, timed

SIZES = (305, 16_000)


def rows(bench: Bench) -> Iterator[Row]:
    calls = [lambda: process(*EVENTREC, "list-plugins"), lambda: process("-c", "import torch")]
    ours, theirs = medians(calls, 5)
    yield Row("`list-plugins`", ours, "`import torch`", theirs)
    with patch.dict(os.environ, EVENTREC_CACHE_DIR=bench.cache_without_photos()):
        for size in SIZES:
            data = _crops(bench, size)
            for title, arguments in _commands(data, bench.work / f"out-{size}").items():
                cost = process(*EVENTREC, *arguments)
                yield Row(f"{title}, {size:,}", cost.seconds, result=f"{cost.gigabytes:.1f} GB")
            for title, call in _calls(data, bench.work / f"out-{size}").items():
                yield Row(f"{title}, {size:,}", timed(call)[0])


def _commands(data: Path, out: Path) -> dict[str, tuple[object, ...]]:
    run, model = ("run", data, "--recipe", "fast", "--force", "--out"), ("--model", out)
    classifiers = ("svm", "logistic", "knn")
    return {
        "`run`, with the network": (*run, out),
        "`run`": (*run, out),
        **{f"`run --classifier {c}`": (*run, out / c, "--classifier", c) for c in classifiers},
        "`compare`": ("compare", *run[1:], out / "compare"),
        "`evaluate`": ("evaluate", data, *model, "--out", out / "evaluate"),
        "`predict`": ("predict", data, *model, "--output", out / "all.csv"),
        "`predict --explain`": ("predict", data, *model, "--explain", "--output", out / "x.jsonl"),
        "`extract`": ("extract", data, *model, "--output", out / "all.npz"),
        "`export`": ("export", out, "--output", out / "model.onnx"),
        "`cache`": ("cache",),
    }


def _calls(data: Path, out: Path) -> dict[str, Callable[[], object]]:
    model = eventrec.load(out)
    return {
        "`eventrec.fit`": lambda: eventrec.fit(data, "fast"),
        "`eventrec.load`": lambda: eventrec.load(out),
        "`model.predict`": lambda: model.predict(data),
        "`model.save`": lambda: model.save(out / "copy.eventrec"),
    }


def _crops(bench: Bench, size: int) -> Path:
    """Class folders of so many different small photos, cut from the training photos."""
    draw, folder = random.Random(size), bench.work / str(size)
    sources = draw.sample(paths := bench.split("train"), min(size, len(paths)))
    for place, path in enumerate(sources):
        photo = eventrec.decode(path, 256)
        (album := folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        for number in range(place, size, len(sources)):
            left, top, right, bottom = (0.3 * draw.random() * side for side in photo.size * 2)
            box = (left, top, photo.width - right, photo.height - bottom)
            photo.resize((256, 224), box=box).save(album / f"{number}.jpg")
    return folder
