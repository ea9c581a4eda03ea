"""Making a recipe's components, and asking what they can do."""

from pathlib import Path
from typing import Any

from eventrec.plugin import (
    KeepsDirection,
    Layers,
    LearnsNone,
    NoneClassifier,
    ReadsProbabilities,
    ReadsText,
    UsesText,
)
from eventrec.plugin.hooks import Kind
from eventrec.plugin.registry import registry
from eventrec.recipes.defaults import defaults
from eventrec.recipes.recipe import Choice, Recipe, Stream
from eventrec.recipes.tuned import Tuned, TunedHeader, is_tuned_file


def create(kind: Kind, choice: Choice) -> Any:
    """The component. Of a fine-tuned network's file, only the description is read."""
    if kind == "backbone" and is_tuned_file(choice.name):
        return Tuned.read(Path(choice.name), with_tensors=False)
    return registry().create(kind, choice.name, choice.options)


def create_none_classifier(recipe: Recipe) -> NoneClassifier:
    """From the recipe's `none_classifier`, else its classifier, else the default one."""
    choice = recipe.none_classifier or recipe.classifier
    if not learns_none(choice):
        choice = Choice(defaults().none_classifier)
    owner: LearnsNone = create("classifier", choice)
    return owner.none_classifier()


def layers_of(stream: Stream) -> Layers:
    """Those that the stream's network will have when it runs."""
    backbone = create("backbone", stream.backbone)
    if stream.finetune and not stream.keep_text and not isinstance(backbone, Tuned):
        backbone = Tuned(TunedHeader(stream.backbone.name, stream.backbone.options))
    layers: Layers = backbone.layers
    return layers


def selected_layers(stream: Stream) -> list[str]:
    return list(create("tap", stream.choices()["tap"]).select(layers_of(stream)))


def learns_none(classifier: Choice) -> bool:
    """Known from its class, so that it can be asked before its options are all given."""
    return issubclass(registry().find("classifier", classifier.name).load(), LearnsNone)


def reads_probabilities(recipe: Recipe) -> bool:
    classifier = create("classifier", recipe.classifier)
    return isinstance(classifier, ReadsProbabilities) and classifier.reads_probabilities


def reads_text(recipe: Recipe) -> bool:
    classifier = create("classifier", recipe.classifier)
    return isinstance(classifier, UsesText) and classifier.reads_text


def learns_from_names(recipe: Recipe) -> bool:
    """Whether it can have a class that has no photos."""
    return reads_text(recipe) and all(map(matches_text, recipe.streams))


def matches_text(stream: Stream) -> bool:
    """Whether the stream's vector is its backbone's own embedding, which texts compare with."""
    if stream.finetune and not stream.keep_text:
        return False
    if not isinstance(create("backbone", stream.backbone), ReadsText):
        return False
    if selected_layers(stream) != [layers_of(stream).usual_global]:
        return False
    steps = [create(kind, c) for kind, c in stream.choices().items() if kind != "backbone"]
    return all(isinstance(step, KeepsDirection) and step.keeps_direction for step in steps)
