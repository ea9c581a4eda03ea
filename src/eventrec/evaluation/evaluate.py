"""Scoring a fitted model on a labelled set."""

from dataclasses import replace
from pathlib import Path

from eventrec.errors import EventrecError
from eventrec.evaluation.metrics import Evaluation, score
from eventrec.evaluation.outputs import METRICS, PREDICTIONS, check_out, save_evaluation
from eventrec.evaluation.plan import Plan
from eventrec.evaluation.report.scores import REPORT
from eventrec.files import StrPath
from eventrec.model.model import Model
from eventrec.photos.find import LeftOut
from eventrec.photos.label_table import Data, title_of
from eventrec.photos.labelled import check_scored, read_set


def evaluate(
    model: Model, data: Data, *, out: StrPath | None = None, force: bool = False
) -> Evaluation:
    """Score a model on the set's test split, else its val split, else all of it."""
    check_out(out, force, METRICS, PREDICTIONS, REPORT)
    left_out = LeftOut()
    photos = read_set(data, left_out, for_training=False)
    name, scored = photos.held_out() or ("all", photos.train)
    if not scored:
        raise EventrecError(
            f"{title_of(data)} has no labelled photo; `eventrec predict` needs none."
        )
    check_scored(scored, model.classes, "given" if name == "all" else name)
    evaluation = score(model, name, scored, left_out)
    if out is not None:
        save_evaluation(evaluation, Path(out))
    return evaluation


def score_plan(model: Model, plan: Plan) -> Evaluation:
    evaluation = score(model, plan.split, plan.scored, plan.left_out)
    return replace(evaluation, near_duplicates=plan.near_duplicates)
