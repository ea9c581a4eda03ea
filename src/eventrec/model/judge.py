"""One fitted classifier, with what the core adds to it: calibration, and a gate for "none"."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import torch
from torch import Tensor

from eventrec.model.calibrate import fit_scale, folds, logits
from eventrec.model.gate import Gate
from eventrec.model.rows import FileRows
from eventrec.terminal import progress


@dataclass
class Task:
    """What a classifier learns from, apart from the rows and texts."""

    labels: Tensor
    classes: Sequence[str]
    seed: int
    background: int | None = None


@dataclass
class Judge:
    classifier: Any  # a Classifier or a TextClassifier
    temperature: float = 1.0
    knee: float | None = None
    gate: Gate = field(default_factory=Gate)

    def probabilities(self, scores: Tensor) -> Tensor:
        return logits(scores, self.temperature, self.knee).softmax(1)

    @classmethod
    def fit(
        cls,
        make: Callable[[], Any],
        rows: FileRows,
        task: Task,
        texts: tuple[Tensor, Tensor] | None,
    ) -> Self:
        """Fit on all rows, then again without each fold, to see how it scores unseen photos."""
        labels, parts = task.labels, folds(task.labels, task.seed)
        rest = (task.classes, task.seed, *(texts or ())[:1])
        with progress("Fitting the classifier", len(parts) + 1) as advance:
            judge = cls(fitted := make().fit(rows, labels, *rest))
            if texts:
                judge.gate.read(*texts, fitted.text_weight)
            scores, evidence = [], [torch.empty(0)]
            for held in parts:
                advance(1)
                kept = sorted(set(range(len(rows))) - set(held))
                trial = getattr(fitted, "settled", make)().fit(rows.take(kept), labels[kept], *rest)
                for block in rows.take(held).blocks():
                    scores.append(trial.scores(block))
                    evidence.append(judge.gate.evidence(block, scores[-1]))
        unseen = labels[[row for held in parts for row in held]]
        if parts:
            judge.temperature, judge.knee = fit_scale(torch.cat(scores), unseen)
        elif len(rows) and not (texts and fitted.text_weight):  # one photo a class
            judge.temperature, judge.knee = fit_scale(fitted.scores(rows.matrix()), labels)
        background, leads = -1 if task.background is None else task.background, torch.empty(0)
        if judge.gate.reads and len(rows):
            leads = torch.cat([judge.gate.leads(block).amax(1) for block in rows.blocks()])
            leads = leads[labels != background]
        events = labels[labels != background].unique()
        judge.gate.fit(torch.cat(evidence)[unseen != background], leads, events)
        return judge
