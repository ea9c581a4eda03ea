"""Scoring a model of people's answers without keeping any answer out of it."""

import math
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from eventrec.evaluation.metrics import Evaluation, score_predictions
from eventrec.fitting.answers import Answered, fit_with_texts, learnable, read_texts
from eventrec.model.pipeline import Pipeline
from eventrec.model.prediction import Prediction
from eventrec.photos.find import LeftOut
from eventrec.terminal import counted
from eventrec.words.names import BACKGROUND, Names

SPLIT = "cross-validation"
FOLDS = 3
MOST_ARCHIVE = 1000  # photos for each fold, whose time is mostly spent on them
_DOUBTFUL = (
    "These figures are of the answered photos. Photos that were picked for being doubtful "
    "score lower than a whole archive would."
)


def cross_validate(
    pipeline: Pipeline,
    widths: Sequence[int],
    events: Sequence[str],
    names: Names,
    answered: Answered,
    archive: Tensor,
    paths: Sequence[Path],
    seed: int = 0,
) -> Evaluation | None:
    """Score each answered photo, at `paths`, by a fit to the other folds.

    None if no answer gives a photo of an event, since no figure is defined then.
    """
    if not answered.yes.any():
        return None
    used = (answered.yes | answered.no).any(1).nonzero()[:, 0]
    answered, paths = answered.take(used), [paths[row] for row in used.tolist()]
    recipe, texts = pipeline.recipe, read_texts(pipeline, events, names)
    opened = torch.zeros(answered.yes.shape, dtype=torch.float64)
    folds = _deal(answered, seed)
    archive = archive[:: max(1, math.ceil(len(archive) / MOST_ARCHIVE))]
    for fold in folds.unique():
        held_out, kept = (folds == fold).nonzero(), answered.take(folds != fold)
        # Without names, an event whose photos are all held out can't be learned, and scores 0.
        if known := learnable(pipeline, kept):
            kept = Answered(kept.vectors, kept.yes[:, known], kept.no[:, known])
            own_events, own_texts = [events[k] for k in known], texts.of_classes(known)
            head = fit_with_texts(recipe, widths, own_events, own_texts, kept, archive, seed)
            opened[held_out, known] = head.scores(answered.vectors[held_out[:, 0]]).open

    each = zip(paths, opened.tolist(), strict=True)
    predictions = [_prediction(events, recipe.min_score, *row) for row in each]
    labels = _true_labels(events, answered, opened)
    evaluation = score_predictions(recipe, events, None, SPLIT, predictions, labels, LeftOut())
    evaluation.counted_as_none = {}  # those are answers of none, and no class is lacking
    evaluation.cautions += _cautions(answered)
    return evaluation


def _deal(answered: Answered, seed: int) -> Tensor:
    """(N,): each photo's fold. Each event's photos are spread evenly, and so are the rejected."""
    kinds = torch.where(answered.yes.any(1), answered.yes.int().argmax(1), -1)
    shuffled = torch.randperm(len(kinds), generator=torch.Generator().manual_seed(seed))
    order = shuffled[kinds[shuffled].argsort(stable=True)]
    return order.argsort() % FOLDS


def _prediction(events: Sequence[str], cut: float, path: Path, opened: list[float]) -> Prediction:
    """Many answers are none, so every figure is of the scores that allow for none."""
    scores, best = dict(zip(events, opened, strict=True)), max(opened)
    label = events[opened.index(best)] if best >= cut else None
    return Prediction(path, label, best, scores, closed_scores=scores)


def _true_labels(events: Sequence[str], answered: Answered, scores: Tensor) -> list[str]:
    """Any of a photo's events is a right label, so the one that scores highest stands for them."""
    best = scores.masked_fill(~answered.yes, -1).argmax(1).tolist()
    shown = answered.yes.any(1).tolist()
    return [events[k] if yes else BACKGROUND for k, yes in zip(best, shown, strict=True)]


def _cautions(answered: Answered) -> list[str]:
    partial = int((~answered.yes.any(1) & ~answered.no.all(1)).sum())
    if not partial:
        return [_DOUBTFUL]
    photos = counted(partial, "photo")
    return [_DOUBTFUL, f"For {photos}, only some events are ruled out; that is scored as none."]
