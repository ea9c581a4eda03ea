"""The kinds of evidence that a photo shows an event, and what each is worth.

The weights give log-odds against "none", in an archive where each event has about 2% of the
photos. They are the same for every event; docs/scores.md says how they were chosen.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor


class Weights(NamedTuple):
    margin: float = 0  # of the event's name over the negative prompts
    profile: float = 0  # the cosine with the profile of the event's mean photo
    nearness: float = 0  # to the event's mean photo, as against the mean of all events
    contrast: float = 0  # with the archive, in standard deviations
    separation: float = 0  # the contrast of the event's own photos, which sets the bar
    bias: float = 0


NAME = Weights(margin=1.4, bias=1.2)
NAME_AND_PHOTOS = Weights(margin=0.95, profile=5.5, nearness=11, bias=-3.92)
NAME_AND_ARCHIVE = Weights(margin=0.5, profile=4.3, contrast=0.7, separation=-0.4, bias=-4.05)
PHOTOS = Weights(profile=18, bias=-13.2)  # for one event with a useless name, among good names
FEW_PHOTOS = Weights(bias=3.5)  # their mean is noisy, so no photo comes close to it

_USUAL_PROFILE = 0.7  # of a photo that may well show the event
HALF_PHOTOS = 4  # with so many photos of an event, its name alone counts for half
HALF_ARCHIVE = 30  # with so many photos in the archive, it counts for half

# Photos' mean margin for their own event's name is about -1.7. For a code or a wrong name it is
# about -4.5.
_DOUBTFUL_MARGIN, _MARGIN_GAP = -3.3, 2.8
_DOUBTFUL_GAIN = 1.2  # over other events' photos, for which a code has just the same margin
_EVENT_VARIANCE, _PHOTO_VARIANCE = 0.8, 1.25  # of the margin, between events and between photos
# Log-odds before any photo is seen: that names which are words help, and that any one name does.
_WORDS_HELP, _NAME_HELPS = 9.0, 1.0
_LIKE_A_CODE = re.compile(r".*\d|[\W\d_]*[A-Za-z]?")  # such as c017, "class 3" or B


def reliance(photos: Tensor) -> Tensor:
    """From 0 to 1: how far so many photos of an event are relied on."""
    return 1 / (1 + (HALF_PHOTOS / photos) ** 1.5)


def trust_in_names(names: Sequence[str], own: Tensor, total: Tensor, photos: Tensor) -> Tensor:
    """(K,): how far each event's name is relied on, given how well it suits the event's photos.

    `own` is a name's mean margin on its event's photos, and `total` sums that over all events.
    If the names taken together are no help, the trust is 0 for every event that has photos.
    """
    suitability = own - _DOUBTFUL_MARGIN
    seen = int((photos > 0).sum())
    if seen > 1:
        others = (total - own) / (seen - 1)
        suitability = suitability + (own - others) - _DOUBTFUL_GAIN
    variance = _EVENT_VARIANCE + _PHOTO_VARIANCE / photos.clamp(min=1)
    log_odds = suitability * _MARGIN_GAP / variance
    words = sum(not _LIKE_A_CODE.fullmatch(name) for name in names) / len(names)
    if log_odds[photos > 0].sum() + words * _WORDS_HELP < 0:
        return (photos == 0).float()
    useless = (-log_odds - _NAME_HELPS).sigmoid()
    # A few photos can't stand in for a name, however badly it suits them.
    return 1 - useless * reliance(photos) ** 2


def shares(trust: Tensor, photos: Tensor, archive: float) -> Tensor:
    """(K, 5): how much of each row of `table` an event gets. `archive` is from 0 to 1.

    What is left, (1 - trust) * archive, is for weights that are fitted on the archive itself.
    """
    learned = trust * reliance(photos)
    each = (
        trust - learned,
        learned * (1 - archive),
        learned * archive,
        (1 - trust) * (1 - archive),
        learned * (1 - reliance(photos)) ** 1.5,
    )
    return torch.stack(each, dim=1)


def table(profiles: bool = True) -> Tensor:
    """(5, 6). Profiles need many negative prompts. Without them, only an archive adds to a name."""
    if not profiles:
        bias = NAME_AND_ARCHIVE.bias + NAME_AND_ARCHIVE.profile * _USUAL_PROFILE
        with_archive = NAME_AND_ARCHIVE._replace(profile=0, bias=bias)
        return torch.tensor([NAME, NAME, with_archive, NAME, Weights()])
    return torch.tensor([NAME, NAME_AND_PHOTOS, NAME_AND_ARCHIVE, PHOTOS, FEW_PHOTOS])
