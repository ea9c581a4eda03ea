"""The files in the folder of a run or an evaluation."""

from pathlib import Path

from eventrec.evaluation.metrics import Evaluation
from eventrec.evaluation.report.scores import REPORT, write_report
from eventrec.files import StrPath, check_writable
from eventrec.model.exports.predictions import json_record
from eventrec.tables import json_lines, save_lines

METRICS, PREDICTIONS = "metrics.json", "predictions.jsonl"
UNLABELLED, SUBMISSION = "unlabelled.jsonl", "submission.zip"


def check_out(out: StrPath | None, force: bool, *names: str) -> None:
    if out is not None:
        for name in names:
            check_writable(Path(out, name), force)


def save_evaluation(evaluation: Evaluation, out: Path) -> None:
    evaluation.save(out / METRICS)
    records = (
        json_record(row) | {"true_label": label, "split": evaluation.split}
        for row, label in zip(evaluation.predictions, evaluation.labels, strict=True)
    )
    save_lines(out / PREDICTIONS, json_lines(records), "jsonl")
    write_report(out / REPORT, evaluation.scored, evaluation, evaluation=evaluation)
