"""The SVM on Fisher vectors of real photos, against LinearSVC."""

import warnings
from collections.abc import Iterator

import numpy as np
import torch
from sklearn.svm import LinearSVC

import eventrec
from benchmarks.bench import Bench, Row, mean_ap, timed
from eventrec.model.rows import FileRows
from eventrec.photos.labelled import numbered
from eventrec_classifiers.linear import Svm


def rows(bench: Bench) -> Iterator[Row]:
    recipe = eventrec.make_recipe(
        backbone="timm:resnet18.a1_in1k", encoder="fisher", normalizer="l2"
    )
    train, val = bench.split("train"), bench.split("val")
    eventrec.extract(train + val, bench.work / "f.npz", eventrec.fit(bench.data, recipe))
    x, test = np.split(np.load(bench.work / "f.npz")["features"], [len(train)])
    classes, y = numbered([path.parent.name for path in train])
    with (bench.work / "rows").open("w+b") as file:
        stored = FileRows(file)
        for vector in torch.from_numpy(x):
            stored.append(vector, [len(vector)])
        ours, svm = timed(lambda: Svm().fit(stored, torch.tensor(y), classes, 0))
    with warnings.catch_warnings(action="ignore"):
        theirs, other = timed(lambda: LinearSVC(random_state=0).fit(x, y))
    scores = (svm.scores(torch.from_numpy(test)), other.decision_function(test))
    result = "mAP {:.1f} against {:.1f}".format(*(mean_ap(val, classes, s) for s in scores))
    yield Row(f"SVM, {len(x):,} x {x.shape[1]:,}", ours, "LinearSVC", theirs, result)
