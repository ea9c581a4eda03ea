"""`predict` on files of the sizes that phones and cameras write, made from enlarged val photos."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import eventrec
from benchmarks.bench import LOOP, Bench, Row, mean_ap, side_by_side

JPEGS, HEICS = 40, 200


def rows(bench: Bench) -> Iterator[Row]:
    work, val = bench.work, bench.split("val")
    (model := eventrec.fit(bench.data)).save(work / "model")
    bench.predict(val[:1], "--model", work / "model")
    bench.loop(val[:1], offline="0")

    def compare(title: str, photos: list[Path]) -> Row:
        ours, theirs = side_by_side(
            {
                "ours": lambda _: bench.predict(photos, "--model", work / "model"),
                "theirs": lambda _: bench.loop(photos),
            }
        ).values()
        size = f"{np.mean([path.stat().st_size for path in photos]) / 1e6:.1f} MB each"
        return Row(f"`predict`, {len(photos)} {title}", ours, LOOP, theirs, size)

    yield compare("JPEGs of 24 megapixels", [_jpeg(path, work) for path in val[:JPEGS]])

    heics = [_heic(path, work) for path in bench.spread(val, HEICS)]
    row = compare("HEICs of 12 megapixels", heics)
    whole = torch.nn.functional.normalize(torch.from_numpy(np.load(work / "theirs.npy")))
    ours = [[*each.scores.values()] for each in model.predict(heics, reject=False)]
    found, wanted = (
        mean_ap(heics, model.classes, scores) for scores in (ours, model.head.scores(whole).closed)
    )
    row.result += f"; mAP {found:.1f}, against {wanted:.1f} for whole photos in float32"
    yield row


def _jpeg(path: Path, work: Path) -> Path:
    """With grain, so that the file is as large as a camera's."""
    pixels = np.asarray(eventrec.decode(path).resize((6000, 4000)))
    grain = np.random.default_rng(0).integers(0, 12, (4000, 6000, 1), np.uint8)
    output = work / f"{path.stem}.jpg"
    Image.fromarray(np.minimum(pixels, 243) + grain).save(output, quality=92)
    return output


def _heic(path: Path, work: Path) -> Path:
    """With an iPhone's sizes of photo and thumbnail. Its folder is its class."""
    output = work / path.parent.name / f"{path.stem}.heic"
    output.parent.mkdir(exist_ok=True)
    photo = eventrec.decode(path).resize((4032, 3024), Image.Resampling.BILINEAR)
    photo.save(output, quality=60, thumbnails=[320], enc_params={"preset": "ultrafast"})
    return output
