"""python open_in_fiftyone.py RUN: browse a run's scored photos in FiftyOne, mistakes first.

It needs `pip install fiftyone`. Start it in the folder in which `eventrec run` ran.
"""

import json
import os
import sys
from pathlib import Path

os.environ.setdefault("FIFTYONE_DO_NOT_TRACK", "true")

import fiftyone as fo

NONE = "(none)"


def dataset_of(run):
    samples = []
    for line in Path(run, "predictions.jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        if "error" not in row:
            truth = row["true_label"] if row["true_label"] in row["scores"] else NONE
            sample = fo.Sample(filepath=row["path"], tags=[row["split"]])
            sample["truth"] = fo.Classification(label=truth)
            sample["said"] = fo.Classification(label=row["label"] or NONE, confidence=row["score"])
            samples.append(sample)
    dataset = fo.Dataset()
    dataset.add_samples(samples)
    dataset.evaluate_classifications("said", gt_field="truth", eval_key="right")
    return dataset


if __name__ == "__main__":
    view = dataset_of(sys.argv[1]).sort_by([("right", 1), ("said.confidence", -1)])
    fo.launch_app(view).wait()
