"""The factor from a cosine to a logit that a network was trained with."""

import math
from pathlib import Path

from eventrec.plugin import EventrecError, read_weights

USUAL = 100.0  # CLIP's, which is the most that its training allows


def stored_logit_scale(weights: Path | None) -> float:
    """Both libraries store its logarithm. Without a file, or one that has it, it is USUAL."""
    stored = read_weights(weights).get("logit_scale") if weights else None
    if stored is None:
        return USUAL
    scale = float(stored.double().exp()) if stored.numel() == 1 else math.nan
    if not 0 < scale < math.inf:
        raise EventrecError(f"The logit_scale in {weights} is damaged; get the file again.")
    return scale
