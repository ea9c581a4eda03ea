"""From a recipe and the command line's shorthand to a recipe with nothing left open."""

import os
from collections.abc import Mapping, Sequence
from copy import deepcopy
from itertools import product
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from eventrec.errors import UsageError, unknown
from eventrec.files import StrPath
from eventrec.fitting.finetuning.schedule import FineTune
from eventrec.plugin import Layers, LearnsNone, NoneClassifier, ReadsText
from eventrec.plugin.hooks import Kind
from eventrec.plugin.registry import registry
from eventrec.recipes.recipe import USUAL, Choice, Recipe, Stream, takes_folder
from eventrec.recipes.settings import apply_setting
from eventrec.recipes.tuned import EVENTS, Tuned, TunedHeader, is_tuned_file

WITH_TEXT, WITHOUT_TEXT = "text-prior", "svm"  # for a recipe that names no classifier


def make_recipe(
    base: Recipe | StrPath = "default",
    *,
    backbone: str | Sequence[str] = (),
    tap: str | Sequence[str] = (),
    normalizer: str | None = None,
    encoder: str | None = None,
    classifier: str | None = None,
    views: str | None = None,
    finetune: bool | None = None,
    swap: Mapping[str, str] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Recipe:
    """Change `base` as the flags of `eventrec run` do, fill in the rest, and check all of it.

    Several backbones or taps make a stream for each pair. `swap` maps a role or a backbone's
    name to another backbone, or to "none". `settings` are those of `--set`.
    """
    recipe = deepcopy(base) if isinstance(base, Recipe) else Recipe.load(base)
    if finetune is not None:
        recipe.finetune = (recipe.finetune or FineTune()) if finetune else None
    streams: list[Stream] = []
    for stream in _swapped(recipe.streams, swap or {}):
        tuned = recipe.finetune is not None and (finetune or stream.finetune is not False)
        if stream.finetune and not tuned and finetune is None:
            raise UsageError("A stream asks for fine-tuning; add a [finetune] table to the recipe.")
        for net, layer in product(_each(backbone, stream.backbone), _each(tap, stream.tap)):
            role, net = None if backbone else stream.role, _anchored(net)
            made = replace(stream, backbone=net, tap=layer, finetune=tuned, role=role)
            if (made := _complete(made, normalizer, encoder)) not in streams:
                streams.append(made)
    chosen = _chosen(classifier, recipe.classifier)
    if chosen.name == USUAL:
        by_scores = (settings or {}).get("fuse", recipe.fuse) == "scores"
        # Its options were chosen for the recipe's own backbones.
        options = {} if backbone or swap else chosen.options
        chosen = (
            Choice(WITH_TEXT, options) if _has_text(streams, by_scores) else Choice(WITHOUT_TEXT)
        )
    lender = None if classifier and _learns_none(chosen) else recipe.none_classifier
    if not (lender or _learns_none(chosen)):
        lender = Choice(WITH_TEXT)
    table = replace(recipe, streams=streams, classifier=chosen, none_classifier=lender).to_dict()
    table["views"] = views or recipe.views
    for key, value in (settings or {}).items():
        apply_setting(table, key, value)
    recipe = Recipe.from_dict(table)
    for stream in recipe.streams:
        for kind, choice in stream.choices().items():
            _fill_options(kind, choice)
    _fill_options("classifier", recipe.classifier)
    if recipe.none_classifier:
        _fill_options("classifier", recipe.none_classifier)
    _check(recipe)
    return recipe


def create(kind: Kind, choice: Choice) -> Any:
    """The component. Of a fine-tuned network's file, only the description is read."""
    if kind == "backbone" and is_tuned_file(choice.name):
        return Tuned.read(Path(choice.name), with_tensors=False)
    return registry().create(kind, choice.name, choice.options)


def create_none_classifier(recipe: Recipe) -> NoneClassifier:
    """From the recipe's `none_classifier`, else its classifier, else the usual one."""
    choice = recipe.none_classifier or recipe.classifier
    owner: LearnsNone = create("classifier", choice if _learns_none(choice) else Choice(WITH_TEXT))
    return owner.none_classifier()


def _learns_none(classifier: Choice) -> bool:
    return issubclass(registry().find("classifier", classifier.name).load(), LearnsNone)


def layers_of(stream: Stream) -> Layers:
    """Those that the stream's network will have when it runs."""
    backbone = create("backbone", stream.backbone)
    if stream.finetune and not isinstance(backbone, Tuned):
        backbone = Tuned(TunedHeader(stream.backbone.name, stream.backbone.options))
    layers: Layers = backbone.layers
    return layers


def reads_probabilities(recipe: Recipe) -> bool:
    return getattr(create("classifier", recipe.classifier), "reads_probabilities", False)


def reads_text(recipe: Recipe) -> bool:
    return getattr(create("classifier", recipe.classifier), "reads_text", False)


def matches_text(stream: Stream) -> bool:
    """Whether the stream's vector is its backbone's own embedding, which texts compare with."""
    backbone = create("backbone", stream.backbone)
    if stream.finetune or not isinstance(backbone, ReadsText):
        return False
    names = {kind: choice.short for kind, choice in stream.choices().items()}
    return (
        names["tap"] in ("global", layers_of(stream).usual_global)
        and names["normalizer"] in ("none", "l2")
        and names["encoder"] == "mean"
    )


def _has_text(streams: Sequence[Stream], in_each: bool) -> bool:
    return (all if in_each else any)(map(matches_text, streams))


def _anchored(backbone: Choice) -> Choice:
    """With a folder's path made absolute, so that a model finds it from anywhere."""
    family, _, member = backbone.name.partition(":")
    if takes_folder(backbone.name) and os.path.isdir(folder := os.path.expanduser(member)):
        return replace(backbone, name=f"{family}:{os.path.abspath(folder)}")
    return backbone


def _swapped(streams: list[Stream], swap: Mapping[str, str]) -> list[Stream]:
    known = dict.fromkeys(key for s in streams for key in (s.role, s.backbone.name) if key)
    for key in swap:
        if key not in known:
            raise unknown("role or backbone in this recipe", key, known)
    names = [swap.get(s.role or "", swap.get(s.backbone.name)) for s in streams]
    if set(names) == {"none"}:
        raise UsageError("That leaves the recipe with no network; keep one.")
    return [
        replace(stream, backbone=_chosen(name, stream.backbone))
        for stream, name in zip(streams, names, strict=True)
        if name != "none"
    ]


def _chosen(name: str | None, current: Any) -> Any:
    """A flag that names the recipe's own component keeps its options."""
    return current if name is None or (current and current.name == name) else Choice(name)


def _each(names: str | Sequence[str], current: Choice | None) -> list[Any]:
    names = [names] if isinstance(names, str) else names
    return [_chosen(name, current) for name in names] or [current]


def _complete(stream: Stream, normalizer: str | None, encoder: str | None) -> Stream:
    """Apply the two flags, which are for local layers, and give what is unset its usual value."""
    if normalizer:
        registry().find("normalizer", normalizer)
    if encoder:
        registry().find("encoder", encoder)
    layers = layers_of(stream)
    wants_local = encoder or normalizer or stream.encoder or stream.normalizer
    tap = _tap(stream.tap or Choice("local" if wants_local else "global"), layers)
    selected = create("tap", tap).select(layers)
    if set(selected) <= set(layers.pooled):
        normalizer = encoder = None
        if stream.encoder and create("encoder", stream.encoder).sample_size:
            stream = replace(stream, normalizer=None, encoder=None)  # they were for a local layer
    encoding = _chosen(encoder, stream.encoder) or Choice("mean")
    usual = "softmax" if selected == [EVENTS] else create("encoder", encoding).normalizer
    normalizing = _chosen(normalizer, stream.normalizer) or Choice(usual)
    return replace(stream, tap=tap, normalizer=normalizing, encoder=encoding)


def _tap(choice: Choice, layers: Layers) -> Choice:
    """A name that is no tap's is a layer's."""
    if registry().offers("tap", choice.name):
        return choice
    names = layers.local + layers.pooled
    for spelling in (choice.name, choice.name.replace("-", "_")):  # the paper prints conv5-3
        if spelling in names:
            return Choice(f"layer:{spelling}", choice.options)
    if choice.name == EVENTS:
        raise UsageError(f"Only a fine-tuned network has the layer '{EVENTS}'; add --finetune.")
    taps = [name for name in registry().names("tap") if ":" not in name]
    raise unknown("tap or layer", choice.name, [*taps, *names])


def _fill_options(kind: Kind, choice: Choice) -> None:
    """A model stores every option, so that a later change of defaults leaves it as it was."""
    if not (kind == "backbone" and is_tuned_file(choice.name)):
        choice.options = registry().options(kind, choice.name, choice.options)
    create(kind, choice)


def _check(recipe: Recipe) -> None:
    if recipe.none_classifier and not _learns_none(recipe.none_classifier):
        raise UsageError(
            f"The classifier {recipe.none_classifier.name} can't learn none, so it can't be the "
            f"recipe's none_classifier; leave that out, or use {WITH_TEXT}."
        )
    if reads_text(recipe) and not _has_text(recipe.streams, recipe.fuse == "scores"):
        raise UsageError(
            f"The classifier {recipe.classifier.name} needs the global layer of a backbone that "
            "reads text, such as siglip2, not fine-tuned; use one, or --classifier svm."
        )
    can_freeze: list[str] = []
    for stream in recipe.streams:
        layers, choices = layers_of(stream), stream.choices()
        selected = create("tap", choices["tap"]).select(layers)
        can_freeze += (*layers.local, *layers.pooled[:-1]) if stream.finetune else ()
        if recipe.views == "dense" and create("backbone", stream.backbone).preprocessing.fixed:
            raise UsageError(
                f"{stream.backbone.name} takes one size of input, so it has no dense views; "
                "use --views single or paper."
            )
        if reads_probabilities(recipe) and (
            (selected, choices["normalizer"].name) != ([EVENTS], "softmax")
            or (len(recipe.streams) > 1 and recipe.fuse != "scores")
        ):
            raise UsageError(
                f"The classifier {recipe.classifier.name} needs the layer '{EVENTS}' of fine-tuned "
                "networks, fused by scores; start from --recipe oscnn-softmax."
            )
    for name in recipe.finetune.frozen if recipe.finetune else ():
        if name not in can_freeze:
            raise unknown("layer to freeze", name, dict.fromkeys(can_freeze))
