"""The submission to ChaLearn LAP 2015: a ZIP with a text file of scores for each class."""

import re
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np

from eventrec.errors import EventrecError
from eventrec.model.prediction import Prediction
from eventrec.terminal import printable


def check_names(paths: Iterable[Path]) -> None:
    """A submission knows a photo by its file name alone."""
    seen: dict[str, Path] = {}
    for path in paths:
        if (other := seen.setdefault(path.name, path)) is not path:
            raise EventrecError(f"A submission can't tell {other} from {path}; rename one.")


def write_submission(predictions: Iterable[Prediction], classes: Sequence[str], path: Path) -> None:
    rows = [
        (printable(row.path.name), np.array([row.scores[name] for name in classes]))
        for row in predictions
        if not row.error
    ]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, name in enumerate(classes):
            # A class name must not become a path when the archive is unpacked.
            safe = re.sub(r'[%/\\:*?"<>|]', lambda match: quote(match[0], ""), printable(name))
            lines = (f"{photo} {scores[number]:.6f}\n" for photo, scores in rows)
            archive.writestr(f"{safe}.txt", "".join(lines))
