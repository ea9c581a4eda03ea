"""How common the events are in an archive, and so what a score is worth there."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec_classifiers.lbfgs import minimise

EVENT_ODDS = 0.02  # of each event against none, which every score assumes
_STEADYING = 10  # imagined photos at those odds, which steady the estimate for a small archive

# What is expected of a contrast before it is fitted: its slope, and the logit at a contrast of 0.
_SLOPE, _BIAS = 1.2, -5.5
# The deviations from those: of the slope's logarithm, the shared bias, and each event's bias.
_SLOPE_DEVIATION, _BIAS_DEVIATION, _EVENT_DEVIATION = 0.7, 1.0, 0.5


def excess(probabilities: Tensor) -> float:
    """From (N, K): by what factor the events are commoner than EVENT_ODDS; at least 1."""
    assumed, events = EVENT_ODDS * probabilities.shape[1], float(probabilities.sum())
    odds = (events + _STEADYING * assumed) / (len(probabilities) - events + _STEADYING)
    return max(1.0, odds / assumed)


def probabilities(logits: Tensor) -> Tensor:
    """(N, K) against a logit of 0 for none, raised as far as the events prove common.

    This is the EM method of Saerens et al.
    """
    found = _log_probabilities(logits).exp()
    for _ in range(20):
        found = _log_probabilities(logits + math.log(excess(found))).exp()
    return found


def fit_line(contrasts: Tensor, members: Tensor) -> tuple[Tensor, Tensor]:
    """The slopes and the biases (K,) that turn held-out contrasts (N, K) into logits.

    No photo of the archive has a label. But if the logits are right, drawing its photos in
    proportion to their probability of an event gives photos like that event's labelled ones.
    The line of greatest likelihood makes that so, as in models of presence-only data.
    """
    others = members.sum(1) == 0
    deviations = [_SLOPE_DEVIATION, _BIAS_DEVIATION] + [_EVENT_DEVIATION] * members.shape[1]

    def line(steps: Tensor) -> tuple[Tensor, Tensor]:
        changes = steps * torch.tensor(deviations)
        return _SLOPE * changes[0].exp(), _BIAS + changes[1] + changes[2:]

    def loss(steps: Tensor) -> tuple[float, Tensor]:
        steps = steps.detach().requires_grad_()
        slope, biases = line(steps)
        logs = _log_probabilities(slope * contrasts + biases)
        value = steps.square().sum() / 2 - (members * (logs - logs[others].logsumexp(0))).sum()
        return value.item(), torch.autograd.grad(value, steps)[0]

    slope, biases = line(minimise(loss, torch.zeros(len(deviations))))
    found = _log_probabilities(slope * contrasts[others] + biases).exp()
    biases = biases - math.log(excess(found))
    return slope.maximum(_least_slopes(contrasts, members, biases)), biases


def _least_slopes(contrasts: Tensor, members: Tensor, biases: Tensor) -> Tensor:
    """(K,): those at which an event whose own photos all stand out gets a high score for them.

    The likelihood alone can't see that, when the photos of the archive are of few kinds.
    """
    photos = members.sum(0)
    means = (members * contrasts).sum(0) / photos.clamp(min=1)
    squares = (members * (contrasts - means).square()).sum(0)
    # A little is added, since a few photos may agree by chance.
    deviations = ((squares + 0.15 * means.square()) / photos.clamp(min=1)).sqrt()
    # Even odds where the mean is four of the photos' own deviations above none.
    logits = (2 * (means / deviations.clamp(min=1e-6) - 4)).clamp(max=6)
    return torch.where(means > 1, (logits - biases) / means, 0)


def softened(slope: Tensor, biases: Tensor) -> tuple[Tensor, Tensor]:
    """A fitted line is too sure of itself, since photos of similar events score high too."""
    return 0.6 * slope, 0.6 * biases - 0.6


def _log_probabilities(logits: Tensor) -> Tensor:
    return F.pad(logits, (0, 1)).log_softmax(1)[:, :-1]
