"""Fitting and calibrating the SVM on synthetic vectors, in a process of its own for its memory."""

import sys
from collections.abc import Iterator
from pathlib import Path

import torch
from torch.nn import functional as F

from benchmarks.bench import Bench, Row, process, timed
from eventrec.fitting.classifier import Task, fit_calibrated
from eventrec.model.rows import FileRows
from eventrec_classifiers.linear import Svm

SIZES = {"the challenge's size": (20_036, 140_000), "an archive's size": (100_000, 768)}
CLASSES = 100


def rows(bench: Bench) -> Iterator[Row]:
    for name, (count, width) in SIZES.items():
        cost = process("-m", __name__, bench.work, count, width)
        seconds, accuracy = map(float, (bench.work / "result").read_text().split())
        title = f"SVM at {name}, {count:,} x {width:,}, {CLASSES} classes, with calibration"
        yield Row(title, seconds, result=f"{cost.gigabytes:.1f} GB; accuracy {accuracy:.0f}")


def fit(work: Path, count: int, width: int) -> None:
    """The classes lie in 64 dimensions and overlap, as those of real photos do."""
    torch.manual_seed(0)
    centres, axes = 0.45 * torch.randn(CLASSES, 64), torch.randn(64, width) / 8

    def draw(labels: torch.Tensor) -> torch.Tensor:
        hidden = centres[labels] + torch.randn(len(labels), 64)
        return F.normalize(hidden @ axes + 4 * torch.rand(len(labels), width) - 1.5)

    labels, test = torch.arange(count) * CLASSES // count, torch.arange(500) % CLASSES
    with (work / "rows").open("w+b") as file:
        stored = FileRows(file)
        for vector in (vector for block in labels.split(128) for vector in draw(block)):
            stored.append(vector, [width])
        task = Task(labels, [str(number) for number in range(CLASSES)], 0)
        seconds, fitted = timed(lambda: fit_calibrated(Svm, stored, task, None))
    right = fitted.raw_scores(draw(test)).argmax(1) == test
    (work / "result").write_text(f"{seconds} {100 * right.float().mean()}")


if __name__ == "__main__":
    fit(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
