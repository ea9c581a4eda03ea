"""Giving a model its screen, unless the screen would lose the photos of some event."""

from collections.abc import Callable
from dataclasses import replace

from torch import Tensor
from torch.nn import functional as F

from eventrec.errors import listed
from eventrec.fitting.texts import Texts, class_texts
from eventrec.fitting.translation import can_translate, translating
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
WITH_TRANSLATIONS = 0.75  # of the screen's `min_score`, since a translated name is less exact


def with_screen(model: Model, names: Names, fit: Callable[[Pipeline], Model]) -> Model:
    """`fit` makes a model of the same classes from another pipeline."""
    wanted = model.recipe.screen
    if wanted is None or not model.knows_none:
        return model
    pipeline = open_pipeline(screen_recipe(wanted), model.pipeline.options.for_a_screen())
    pipeline = replace(pipeline, started=model.pipeline.started)
    min_score = wanted.min_score
    if unread := _unread(model, pipeline, names):
        reader, backbone = model.pipeline.backbones[0], pipeline.backbones[0]
        words = _words(model, names)
        if lost := [name for name in unread if not can_translate(reader, backbone, words[name])]:
            log.warning(
                "%s screens no photos, as it doesn't understand %s; describe those in English.",
                *(backbone.name, listed(lost)),
            )
            return model
        groups = zip(model.classes, class_texts(pipeline.recipe, model.classes, names), strict=True)
        texts = [text for name, group in groups if name in unread for text in group]
        pipeline = pipeline.with_backbones({backbone: translating(reader, backbone, texts)})
        min_score *= WITH_TRANSLATIONS
    return replace(model, screen=FittedScreen(fit(pipeline), min_score))


def _unread(model: Model, screen: Pipeline, names: Names) -> list[str]:
    """The events whose names the screen doesn't understand by itself."""
    reader, words = screen.backbones[0].component, list(_words(model, names).values())
    known = reader.knows_words(words) if isinstance(reader, KnowsWords) else [None] * len(words)
    each = zip(model.classes, agreement(model, screen, names), known, strict=True)
    return [
        name
        for name, found, knows in each
        if found < LEAST_AGREEMENT[knows] and name != model.background
    ]


def _words(model: Model, names: Names) -> dict[str, str]:
    """What the user wrote for each class."""
    return dict(zip(model.classes, map(" ".join, names.texts(model.classes, ["{}"])), strict=True))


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
