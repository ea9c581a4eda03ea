"""python scripts/prepare.py DATA...: makes the files in plugins/eventrec_vlm/data.

Each DATA has train/CLASS/ folders. New ranges make every user's int8 vectors out of date.
"""

import random
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from PIL import Image, ImageEnhance, ImageFilter

import eventrec

BACKBONES = ("siglip2", "clip-b32", "siglip2-large")
PHOTOS = 128
# Archives have scans and failed shots, which data sets lack.
SPOILERS: list[Callable[[Image.Image], Image.Image]] = [
    lambda photo: photo.convert("L"),
    lambda photo: ImageEnhance.Brightness(photo).enhance(0.2),
    lambda photo: ImageEnhance.Brightness(photo).enhance(2.5),
    lambda photo: photo.filter(ImageFilter.GaussianBlur(6)),
    lambda photo: photo.crop((0, 0, 96, 96)),
    lambda photo: photo.rotate(90, expand=True),
]

training = sorted(path for data in sys.argv[1:] for path in Path(data).glob("train/*/*"))
chosen = [eventrec.decode(path) for path in random.Random(0).sample(training, PHOTOS)]
spoiled = [spoil(photo) for spoil, photo in zip(SPOILERS * 5, chosen, strict=False)]
with tempfile.TemporaryDirectory() as folder:
    for number, picture in enumerate(spoiled + chosen[len(spoiled) :]):
        picture.save(Path(folder, f"{number:03}.png"), compress_level=1)
    for name in BACKBONES:
        print(eventrec.prepare_backbone(name, folder))
