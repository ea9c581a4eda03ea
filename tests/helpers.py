"""Photo files made for a test, and helpers for jobs on them."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import tifffile
import torch
from PIL import Image, ImageColor

from eventrec.fitting.finetuning import loop
from eventrec.photos.metadata.xmp import Packet

EVENTREC = [sys.executable, "-m", "eventrec"]
AWKWARD = ["<b>&amp;", 'say "it\'s"', "=1+1", "[red]x[/red]", "a|b", "婚礼", "</script><!--"]


def painted(path, colour="red", **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (48, 32), colour).save(path, **options)
    return Path(path)


def clouds(seed, size=(320, 240)):
    """Smooth, with detail at every scale, as a photo has."""
    random = np.random.default_rng(seed)
    noises = (Image.fromarray(random.integers(0, 256, (n, n, 3), np.uint8)) for n in (3, 6, 12, 24))
    mean = np.mean([np.asarray(noise.resize(size)) for noise in noises], 0)
    return Image.fromarray((2 * mean - 128).clip(0, 255).astype(np.uint8))


def dng(path, preview, orientation=1, xmp=b""):
    """A raw file whose sensor saw grey, whatever the preview shows."""
    tags = [
        (50706, "B", 4, (1, 4, 0, 0), True),  # DNGVersion
        (271, "s", 0, "Toy", True),
        (272, "s", 0, "Camera", True),
        (274, "H", 1, orientation, True),
        *([(700, "B", len(xmp), xmp, True)] if xmp else []),
    ]
    mosaic = [(33421, "H", 2, (2, 2), True), (33422, "B", 4, (0, 1, 1, 2), True)]
    with tifffile.TiffWriter(path) as file:
        file.write(np.asarray(preview), subfiletype=1, subifds=1, extratags=tags, metadata=None)
        sensor = np.full((600, 800), 20000, np.uint16)
        file.write(sensor, photometric="cfa", subfiletype=0, extratags=mosaic, metadata=None)
    return Path(path)


def wait_for(condition, pause=0.005):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(pause)
    return found


def many(count):
    Path("p").mkdir()
    for number in range(count):
        clouds(number, (64, 48)).save(f"p/{number:04}.jpg")


def paint(folder, colour, count, spread=12):
    """Photos near a colour, which differ from those of any other folder."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(list(str(folder).encode()))
    for number in range(count):
        shade = np.clip(ImageColor.getrgb(colour) + random.normal(0, spread, 3), 0, 255)
        Image.new("RGB", (20, 20), tuple(shade.astype(int))).save(f"{folder}/{colour}{number}.png")


def painted_set(classes, train=12, val=6, spread=12):
    for name, colour in classes.items():
        paint(f"set/train/{name}", colour, train, spread)
        paint(f"set/val/{name}", colour, val, spread)
    return "set"


def pretend_cpu(monkeypatch, **abilities):
    changed = {**torch.cpu.get_capabilities(), **abilities}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: changed)


def shaded(path, colour="red", **options):
    """A photo of this colour that differs from every photo of another name."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(list(os.fsencode(f"{path}{colour}")))
    pixels = np.array(ImageColor.getrgb(colour)) + random.integers(-15, 16, (32, 48, 3))
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path, **options)
    return Path(path)


def exiftool(*arguments):
    command = ["exiftool", "-overwrite_original", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True).stdout


def tagged(folder="p", field="dc:subject"):
    """The keywords in each sidecar, by its photo's name."""
    return {
        path.stem: Packet.parse(path.read_bytes()).values(field)
        for path in sorted(Path(folder).rglob("*.xmp"))
    }


needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="needs ExifTool")


@contextmanager
def interrupted_after(last_step):
    """Expects fine-tuning in the block, and stops it once that step's checkpoint is written."""
    write = loop.write_checked

    def write_and_stop(path, kind, version, step, state):
        write(path, kind, version, step, state)
        if step == last_step:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "write_checked", write_and_stop)
        yield
