"""What a model says of photos, and how that is shown at a prompt or in a notebook."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from eventrec.errors import listed
from eventrec.model.explain import Cues
from eventrec.tables import Table, as_html, as_text
from eventrec.terminal import counted

SHOWN = 10


@dataclass(frozen=True)
class Prediction:
    """A photo's event with the scores of all classes, or else why it couldn't be read."""

    path: Path
    label: str | None = None  # None when the photo shows none of the events
    score: float | None = None  # the highest of `scores`
    scores: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    in_training: bool = False  # whether the model was fitted on a file with the same bytes
    objects: Cues = field(default_factory=dict)  # with `explain`
    scenes: Cues = field(default_factory=dict)
    # The probability of each class if the photo shows one of them, as without `reject`.
    closed_scores: dict[str, float] = field(default_factory=dict)

    @property
    def likeliest(self) -> str | None:
        """The class with the highest score, whether or not the photo fits it."""
        return max(self.scores, key=self.scores.__getitem__, default=None)

    def record(self) -> dict[str, Any]:
        """With the columns of `predict --format csv`."""
        record = {"path": str(self.path), "label": self.label, "score": self.score}
        scores = {f"score:{name}": score for name, score in self.scores.items()}
        cues = {"objects": self.objects, "scenes": self.scenes}
        words = {kind: "; ".join(names) for kind, names in cues.items() if names}
        return record | {"error": self.error} | scores | words

    def __repr__(self) -> str:
        if self.score is None:
            return f"Prediction({str(self.path)!r}, error={self.error!r})"
        return f"Prediction({str(self.path)!r}, label={self.label!r}, score={self.score:.3f})"


class Predictions(list[Prediction]):
    """A list that shows only its start."""

    def records(self) -> list[dict[str, Any]]:
        """A flat record for each photo, for `pandas.DataFrame`."""
        return [prediction.record() for prediction in self]

    def __repr__(self) -> str:
        return f"{self._summary()}\n{as_text(self._table())}" if self else "[]"

    def _repr_html_(self) -> str:
        return as_html(self._table(), self._summary())

    def _summary(self) -> str:
        counts = Counter(map(_shown_label, self)).most_common()
        each = listed(f"{count:,} {label}" for label, count in counts)
        start = f" The first {SHOWN}:" if len(self) > SHOWN else ""
        return f"{counted(len(self), 'photo')}: {each}.{start}"

    def _table(self) -> Table:
        rows = (
            [_shown_label(row), "" if row.score is None else f"{row.score:.3f}", str(row.path)]
            for row in self[:SHOWN]
        )
        return [["Event", "Score", "Photo"], *rows]


def _shown_label(prediction: Prediction) -> str:
    return prediction.label or ("(skipped)" if prediction.error else "(none)")
