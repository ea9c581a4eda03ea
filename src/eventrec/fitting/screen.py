"""Giving a model its screen, unless the screen would lose the photos of some event."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from torch import Tensor
from torch.nn import functional as F

from eventrec.errors import listed
from eventrec.fitting.texts import Texts
from eventrec.model.model import Model
from eventrec.model.opening import open_pipeline
from eventrec.model.pipeline import Pipeline
from eventrec.model.scoring import FittedScreen
from eventrec.plugin import KnowsWords
from eventrec.recipes.resolve import screen_recipe
from eventrec.terminal import log
from eventrec.words.names import Names

# The least agreement on a name: if the screen knows its words, if it doesn't, and if it can't say.
LEAST_AGREEMENT = {True: 0.3, False: 0.8, None: 0.6}


def with_screen(model: Model, names: Names, fit: Callable[[Pipeline], Model]) -> Model:
    """`fit` makes a model of the same classes from another pipeline."""
    wanted = model.recipe.screen
    if wanted is None or not model.knows_none:
        return model
    pipeline = open_pipeline(screen_recipe(wanted), model.pipeline.options.for_a_screen())
    pipeline = replace(pipeline, started=model.pipeline.started)
    least = [LEAST_AGREEMENT[known] for known in _known(model, pipeline, names)]
    each = zip(model.classes, agreement(model, pipeline, names), least, strict=True)
    if unread := [name for name, found, bar in each if found < bar and name != model.background]:
        log.warning(
            "%s screens no photos, as it doesn't understand %s; describe those in English.",
            *(pipeline.backbones[0].name, listed(unread)),
        )
        return model
    return replace(model, screen=FittedScreen(fit(pipeline), wanted.min_score))


def _known(model: Model, screen: Pipeline, names: Names) -> Sequence[bool | None]:
    reader = screen.backbones[0].component
    if not isinstance(reader, KnowsWords):
        return [None] * len(model.classes)
    return reader.knows_words([" ".join(texts) for texts in names.texts(model.classes, ["{}"])])


def agreement(model: Model, screen: Pipeline, names: Names) -> Tensor:
    """(K,): how alike the two read each class's name, from -1 to 1.

    Their spaces differ, so a name is described by how near it is to each negative prompt.
    """

    def profiles(pipeline: Pipeline) -> Tensor:
        streams = Texts.read(pipeline, screen.recipe, model.classes, names).streams
        texts = next(filter(None, streams))
        centre = texts.negatives.mean(0)
        likeness = (texts.classes - centre) @ F.normalize(texts.negatives - centre).T
        return F.normalize(likeness - likeness.mean(1, keepdim=True))

    return (profiles(model.pipeline) * profiles(screen)).sum(1)
