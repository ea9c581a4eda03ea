"""What every benchmark shares: its inputs, the clocks, and a row of the table."""

import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score

from eventrec.files import cache_folder
from eventrec.inference.cache import CONVERTED
from eventrec.photos.find import LeftOut, find_photos

SCRIPTS = Path(__file__).with_name("scripts")
LOOP = "The model card's loop"
EVENTREC = ("-m", "eventrec")
# A small process in between, since a child's peak memory starts at its parent's.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024e-9)
"""


@dataclass
class Bench:
    data: Path
    work: Path  # a temporary folder
    photos: int
    vgg_classes: int
    vgg_each: int
    archive: int

    def cache_without_photos(self) -> str:
        """A new cache folder that has your converted networks."""
        folder = tempfile.mkdtemp(dir=self.work)
        Path(folder, CONVERTED).symlink_to((cache_folder() / CONVERTED).absolute())
        return folder

    def predict(self, photos: Sequence[Path], *flags: object, cache: str = "") -> float:
        """The seconds that the whole process takes. It writes ours.jsonl."""
        output = ("--output", self.work / "ours.jsonl", "--force")
        cache = cache or self.cache_without_photos()
        command = (*EVENTREC, "predict", *photos, *flags, *output)
        return process(*command, EVENTREC_CACHE_DIR=cache).seconds

    def loop(self, photos: Sequence[Path], offline: str = "1") -> float:
        """The same for the model card's loop. It writes theirs.npy."""
        script = (SCRIPTS / "model_card.py", self.work / "theirs.npy")
        return process(*script, *photos, HF_HUB_OFFLINE=offline).seconds

    def spread(self, paths: Sequence[Path], most: int = sys.maxsize) -> list[Path]:
        """Evenly through the list, so that a short run has every class in proportion."""
        count = min(most, self.photos, len(paths))
        return [paths[number * len(paths) // count] for number in range(count)]

    def split(self, name: str) -> list[Path]:
        return list(find_photos(self.data / name, LeftOut()))


@dataclass
class Row:
    work: str
    ours: float
    against: str = ""
    theirs: float | None = None
    result: str = ""

    def __str__(self) -> str:
        other = (_time(self.theirs), f"{self.theirs / self.ours:.1f}x") if self.theirs else ("", "")
        return f"| {' | '.join((self.work, self.against, _time(self.ours), *other, self.result))} |"


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def process(*arguments: object, **environment: str) -> Cost:
    """Run Python with these arguments."""
    command = [sys.executable, "-S", "-c", _MEASURE, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        raise RuntimeError(f"{arguments[:6]} failed:\n{done.stderr[-3000:]}")
    return Cost(*map(float, done.stdout.split()))


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def medians(calls: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """The calls take turns, after a round that isn't counted."""
    times = [[timed(call)[0] for call in calls] for _ in range(rounds + 1)]
    return [statistics.median(each) for each in zip(*times[1:], strict=True)]


def side_by_side(jobs: Mapping[str, Callable[[int], float]]) -> dict[str, float]:
    """The median of three of each job's seconds. They take turns, and are told the round."""
    times = [[job(turn) for job in jobs.values()] for turn in range(3)]
    return dict(zip(jobs, map(statistics.median, zip(*times, strict=True)), strict=True))


def mean_ap(paths: Sequence[Path], classes: Sequence[str], scores: Any) -> float:
    """In percent. A photo's folder is its class."""
    truth = np.array([[path.parent.name == name for name in classes] for path in paths])
    shown = truth.any(0)
    return 100 * float(average_precision_score(truth[:, shown], np.asarray(scores)[:, shown]))


def hardware() -> str:
    import torch

    from eventrec.inference.hardware import cpu_has
    from eventrec.inference.openvino.engine import cpu_name

    abilities = {
        "bfloat16": cpu_has("avx512_bf16"),
        "VNNI": cpu_has("avx512_vnni"),
    }
    facts = [f"{torch.get_num_threads()} threads", torch.backends.cpu.get_cpu_capability()]
    facts += [name if has else f"no {name}" for name, has in abilities.items()]
    facts.append(torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU")
    libraries = ("torch", "openvino", "transformers", "scikit-learn", "scikit-image")
    versions = ", ".join(f"{name} {version(name)}" for name in libraries)
    return f"{cpu_name()}: {', '.join(facts)}. Python {platform.python_version()}, {versions}."


def _time(seconds: float) -> str:
    return f"{1000 * seconds:.3g} ms" if seconds < 1 else f"{seconds:.{seconds < 100:d}f} s"
