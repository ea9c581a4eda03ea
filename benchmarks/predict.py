"""`predict` as a whole process, against the loop from SigLIP 2's model card."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import eventrec
from benchmarks.bench import EVENTREC, SCRIPTS, Bench, Row, mean_ap, medians, process

LOOP = "The model card's loop"
MODELS = {"default": ("default", "auto"), "int8": ("default", "int8"), "fast": ("fast", "auto")}
LARGE = 40


def rows(bench: Bench) -> Iterator[Row]:
    work, val = bench.work, bench.split("val")[: bench.photos]
    paths = (val + bench.split("train"))[: bench.photos]

    def ours(model: str, photos: Sequence[Path], engines: bool = True) -> float:
        cache = bench.cache_without_photos() if engines else tempfile.mkdtemp(dir=work)
        flags = ("--model", work / model, "--output", work / "ours.jsonl", "--force", "--no-reject")
        return process(*EVENTREC, "predict", *photos, *flags, EVENTREC_CACHE_DIR=cache).seconds

    def theirs(photos: Sequence[Path], offline: str = "1") -> float:
        script = (SCRIPTS / "model_card.py", work / "theirs.npy")
        return process(*script, *photos, HF_HUB_OFFLINE=offline).seconds

    for name, (recipe, precision) in MODELS.items():
        eventrec.fit(bench.data, recipe, precision=precision).save(work / name)
        ours(name, paths[:1])
    theirs(paths[:1], offline="0")

    loop, default = theirs(paths), eventrec.load(work / "default")
    vectors = torch.nn.functional.normalize(torch.from_numpy(np.load(work / "theirs.npy")))
    reference = mean_ap(val, default.classes, default.head.scores(vectors[: len(val)]).closed)
    for name in MODELS:
        seconds = ours(name, paths)
        lines = (work / "ours.jsonl").read_text().splitlines()[: len(val)]
        found = mean_ap(val, default.classes, [[*json.loads(x)["scores"].values()] for x in lines])
        result = f"mAP {found:.1f} against {reference:.1f}"
        yield Row(f"`predict`, {name}, {len(paths):,} photos", seconds, LOOP, loop, result)

    one, loop = medians([lambda: ours("default", paths[:1]), lambda: theirs(paths[:1])], 3)
    yield Row("`predict`, default, one photo", one, LOOP, loop)
    for name in MODELS:
        yield Row(f"The first `predict` on a machine, {name}", ours(name, paths[:1], False))

    large = [_enlarged(path, work / f"{n}.jpg") for n, path in enumerate(paths[:LARGE])]
    size = f"{np.mean([path.stat().st_size for path in large]) / 1e6:.0f} MB each"
    title = f"`predict`, default, {len(large)} JPEGs of 24 megapixels"
    yield Row(title, ours("default", large), LOOP, theirs(large), size)


def _enlarged(path: Path, output: Path) -> Path:
    """With grain, so that the file is as large as a camera's."""
    pixels = np.asarray(eventrec.decode(path).resize((6000, 4000)))
    grain = np.random.default_rng(0).integers(0, 12, (4000, 6000, 1), np.uint8)
    Image.fromarray(np.minimum(pixels, 243) + grain).save(output, quality=92)
    return output
