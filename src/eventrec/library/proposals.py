"""The events of the built-in vocabulary that an archive seems to have."""

from dataclasses import dataclass

import torch

from eventrec.fitting.archive import ARCHIVE_PHOTOS
from eventrec.fitting.names_only import model_of_names
from eventrec.library.index import VectorIndex
from eventrec.model.pipeline import Pipeline
from eventrec.recipes.components import learns_from_names
from eventrec.words.lists import vocabulary
from eventrec.words.names import Names

MOST_EVENTS, EXAMPLES, FEWEST_PHOTOS = 24, 4, 2


@dataclass(frozen=True)
class Proposal:
    name: str
    descriptions: list[str]
    count: int  # estimated from a sample
    photos: list[int]  # the likeliest of the sample


def propose(pipeline: Pipeline, index: VectorIndex) -> list[Proposal]:
    """The commonest first. There are none for a recipe that reads no text."""
    if not learns_from_names(pipeline.recipe):
        return []
    events, size = vocabulary("events"), len(index)
    model = model_of_names(pipeline, list(events), Names(events))
    rows = torch.linspace(0, size - 1, min(size, ARCHIVE_PHOTOS)).round().long()
    best, labels = model.head.scores(index.take(rows)).open.max(1)
    found = []
    for column, (name, descriptions) in enumerate(events.items()):
        own = (labels == column) & (best >= model.least_score())
        if (count := int(own.sum())) >= FEWEST_PHOTOS:
            likeliest = rows[own][best[own].argsort(descending=True)[:EXAMPLES]]
            photos = [index.photos[row] for row in likeliest.tolist()]
            found.append(Proposal(name, descriptions, round(count * size / len(rows)), photos))
    return sorted(found, key=lambda proposal: -proposal.count)[:MOST_EVENTS]
