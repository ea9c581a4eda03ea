"""The files in the folder of a run or an evaluation."""

from dataclasses import replace
from pathlib import Path

from eventrec.evaluation.metrics import Evaluation
from eventrec.evaluation.report.scores import REPORT, write_report
from eventrec.files import StrPath, check_writable
from eventrec.model.exports.predictions import save_predictions
from eventrec.model.model import Model

METRICS, PREDICTIONS = "metrics.json", "predictions.jsonl"
UNLABELLED, SUBMISSION = "unlabelled.jsonl", "submission.zip"


def check_out(out: StrPath | None, force: bool, *names: str) -> None:
    if out is not None:
        for name in names:
            check_writable(Path(out, name), force)


def save_evaluation(evaluation: Evaluation, model: Model, out: Path) -> None:
    evaluation.save(out / METRICS)
    save_predictions(evaluation.predictions, model.events, out / PREDICTIONS, "jsonl")
    scored = replace(evaluation.scored, background=model.background)
    write_report(out / REPORT, scored, evaluation, evaluation=evaluation)
