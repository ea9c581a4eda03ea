"""VGG-16's Fisher vectors from dense views, against plain torch over the paper's 30 crops."""

import csv
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import timm
import torch
from PIL import Image
from torchvision.transforms import functional as T

import eventrec
from benchmarks.bench import Bench, Row, timed

TIMED = 6  # photos


def rows(bench: Bench) -> Iterator[Row]:
    data, photos = _subset(bench), bench.split("val")[:TIMED]
    recipe = partial(eventrec.make_recipe, backbone="vgg16-imagenet", encoder="fisher")
    paper = eventrec.run(data, recipe(views="paper")).evaluation
    dense = eventrec.run(data, recipe(views="dense"), precision="int8", out=bench.work).evaluation
    result = f"mAP {100 * dense.map:.1f} against {100 * paper.map:.1f} on {dense.photos} photos"

    whole: Any = timm.create_model("vgg16.tv_in1k", pretrained=True)
    model = eventrec.load(bench.work, cache=False)
    ours = partial(eventrec.extract, output=bench.work / "f.npz", using=model, force=True)
    times = []
    for call in (ours, partial(_thirty_crops, network=whole.features[:30].eval())):
        call(photos[:1])
        times.append(timed(partial(call, photos))[0] / len(photos))
    against = "float32 torch over 30 crops, without encoding"
    yield Row("VGG-16 Fisher vectors, dense, int8, a photo", times[0], against, times[1], result)


def _thirty_crops(paths: Sequence[Path], network: torch.nn.Module) -> None:
    for path in paths:
        photo = Image.open(path).convert("RGB")
        for side in (256, 384, 512):
            crops = torch.stack([T.to_tensor(x) for x in T.ten_crop(T.resize(photo, side), 224)])
            with torch.no_grad():
                network(T.normalize(crops, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)))


def _subset(bench: Bench) -> Path:
    found = defaultdict(list)
    for split in ("train", "val"):
        for path in bench.split(split):
            found[path.parent.name, split].append(path)
    names = sorted({name for name, _ in found})
    chosen = random.Random(0).sample(names, min(len(names), bench.vgg_classes))
    with (bench.work / "subset.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(("path", "label", "split"))
        for key, paths in found.items():
            table.writerows((path, *key) for path in paths[: bench.vgg_each] if key[0] in chosen)
    return bench.work / "subset.csv"
