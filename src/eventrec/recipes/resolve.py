"""From a recipe and the command line's shorthand to a recipe with nothing left open."""

import os
from collections.abc import Mapping, Sequence
from copy import deepcopy
from itertools import product
from typing import Any

from msgspec.structs import replace

from eventrec.errors import UsageError, unknown
from eventrec.files import StrPath
from eventrec.plugin import GivesProbabilities, Layers
from eventrec.plugin.hooks import Kind
from eventrec.plugin.registry import registry
from eventrec.recipes.components import (
    create,
    layers_of,
    learns_from_names,
    learns_none,
    matches_text,
    reads_probabilities,
    reads_text,
    selected_layers,
)
from eventrec.recipes.defaults import DEFAULT_RECIPE, defaults
from eventrec.recipes.recipe import USUAL, Choice, FineTune, Recipe, Screen, Stream, takes_folder
from eventrec.recipes.settings import apply_setting
from eventrec.recipes.tuned import EVENTS, is_tuned_file


def make_recipe(
    base: Recipe | StrPath = DEFAULT_RECIPE,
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
    if not isinstance(base, Recipe | str | os.PathLike):
        raise UsageError(
            f"A recipe is a name, a file or a Recipe, and not {type(base).__name__}; "
            "give labels by their keyword, as in fit(paths, labels=labels)."
        )
    recipe = deepcopy(base) if isinstance(base, Recipe) else Recipe.load(base)
    if finetune is not None:
        recipe.finetune = (recipe.finetune or FineTune()) if finetune else None
    streams: list[Stream] = []
    for stream in _swapped(recipe.streams, swap or {}):
        tuned = recipe.finetune is not None and (finetune or stream.finetune is not False)
        if stream.finetune and not tuned and finetune is None:
            raise UsageError("A stream asks for fine-tuning; add a [finetune] table to the recipe.")
        role = None if backbone else stream.role
        for net, layer in product(_each(backbone, stream.backbone), _each(tap, stream.tap)):
            made = replace(stream, backbone=_anchored(net), tap=layer, finetune=tuned, role=role)
            made = _complete(_undecided(made), normalizer, encoder)
            if made not in streams:
                streams.append(made)

    chosen = _chosen(classifier, recipe.classifier)
    if chosen.name == USUAL:
        by_scores = (settings or {}).get("fuse", recipe.fuse) == "scores"
        # Any options were chosen for the recipe's own backbones.
        options = {} if backbone or swap else chosen.options
        schedule = (settings or {}).get(
            "finetune.schedule", (recipe.finetune or FineTune()).schedule
        )
        if _has_text(_keeping_text(streams, schedule), by_scores):
            chosen = Choice(defaults().text_classifier, options)
        else:
            chosen = Choice(defaults().classifier)
    if not learns_none(chosen):
        recipe.none_classifier = recipe.none_classifier or Choice(defaults().none_classifier)
    elif classifier:
        recipe.none_classifier = None

    table = replace(recipe, streams=streams, classifier=chosen).to_dict()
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
    if recipe.finetune and reads_text(recipe):
        recipe.streams = _keeping_text(recipe.streams, recipe.finetune.schedule)
    _check(recipe)
    return recipe


def screen_recipe(screen: Screen) -> Recipe:
    """It must read text, so that its reading of each name can be checked."""
    base = Recipe.load(screen.recipe)
    if base.screen and Recipe.load(base.screen.recipe).screen:
        raise UsageError(f"{screen.recipe} can't be a screen, as only two may come in a row.")
    recipe = make_recipe(base)
    if not learns_from_names(recipe):
        raise UsageError(
            f"{screen.recipe} can't be a screen; that takes a recipe that reads text in every "
            "stream."
        )
    return recipe


def _has_text(streams: Sequence[Stream], in_each: bool) -> bool:
    matches = map(matches_text, streams)
    return all(matches) if in_each else any(matches)


def _undecided(stream: Stream) -> Stream:
    """Flags may have changed whether it can keep its text. Only a refusal stands."""
    return replace(stream, keep_text=None) if stream.keep_text else stream


def _keeping_text(streams: Sequence[Stream], schedule: str) -> list[Stream]:
    """A fine-tuned network keeps its text if one of its streams can be compared with text."""

    def is_free(stream: Stream) -> bool:
        is_open = schedule == "auto" and stream.finetune and stream.keep_text is None
        return bool(is_open) and EVENTS not in selected_layers(stream)

    free = [stream for stream in streams if is_free(stream)]
    able = [stream.backbone for stream in free if matches_text(replace(stream, keep_text=True))]
    return [replace(s, keep_text=True) if s in free and s.backbone in able else s for s in streams]


def _anchored(backbone: Choice) -> Choice:
    """With a folder's path made absolute, so that a model finds it from anywhere."""
    family, _, member = backbone.name.partition(":")
    folder = os.path.expanduser(member)
    if takes_folder(backbone.name) and os.path.isdir(folder):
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
    usual_tap = defaults().local_tap if wants_local else defaults().global_tap
    tap = _tap(stream.tap or Choice(usual_tap), layers)
    selected = create("tap", tap).select(layers)
    if set(selected) <= set(layers.pooled):
        normalizer = encoder = None
        if stream.encoder and create("encoder", stream.encoder).sample_size:
            stream = replace(stream, normalizer=None, encoder=None)  # they were for a local layer
    encoding = _chosen(encoder, stream.encoder) or Choice(defaults().encoder)
    usual = create("encoder", encoding).normalizer
    if selected == [EVENTS]:
        usual = defaults().probabilities_normalizer
    normalizing = _chosen(normalizer, stream.normalizer) or Choice(usual)
    return replace(stream, tap=tap, normalizer=normalizing, encoder=encoding)


def _tap(choice: Choice, layers: Layers) -> Choice:
    """A name that is no tap's is a layer's."""
    if registry().offers("tap", choice.name):
        return choice
    names = layers.local + layers.pooled
    for spelling in (choice.name, choice.name.replace("-", "_")):  # the paper prints conv5-3
        if spelling in names:
            return Choice(f"{defaults().layer_tap}:{spelling}", choice.options)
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
    if recipe.none_classifier and not learns_none(recipe.none_classifier):
        raise UsageError(
            f"The classifier {recipe.none_classifier.name} can't learn none, so it can't be the "
            f"recipe's none_classifier; leave that out, or use {defaults().none_classifier}."
        )
    if reads_text(recipe) and not _has_text(recipe.streams, recipe.fuse == "scores"):
        raise UsageError(
            f"The classifier {recipe.classifier.name} needs the global layer of a backbone that "
            "reads text, and keeps it if fine-tuned; use the default backbone, or "
            f"--classifier {defaults().classifier}."
        )
    if recipe.screen:
        screen_recipe(recipe.screen)
        if not any(map(matches_text, recipe.streams)):
            raise UsageError("A screen is for a backbone that reads text; use the default recipe.")
    can_freeze: list[str] = []
    for stream in recipe.streams:
        layers = layers_of(stream)
        selected_layers(stream)  # a tap refuses a layer that the backbone lacks
        if stream.finetune:
            can_freeze += [*layers.local, *layers.pooled[:-1]]
        if recipe.views == "dense" and create("backbone", stream.backbone).preprocessing.fixed:
            raise UsageError(
                f"{stream.backbone.name} takes one size of input, so it has no dense views; "
                "use --views single or paper."
            )
    fused_by_scores = len(recipe.streams) == 1 or recipe.fuse == "scores"
    if reads_probabilities(recipe) and not (
        fused_by_scores and all(map(_gives_probabilities, recipe.streams))
    ):
        raise UsageError(
            f"The classifier {recipe.classifier.name} needs the layer '{EVENTS}' of fine-tuned "
            f"networks, fused by scores; add --finetune --tap {EVENTS} --set fuse=scores."
        )
    if recipe.finetune:
        for name in recipe.finetune.frozen:
            if name not in can_freeze:
                raise unknown("layer to freeze", name, dict.fromkeys(can_freeze))


def _gives_probabilities(stream: Stream) -> bool:
    normalizer = create("normalizer", stream.choices()["normalizer"])
    able = isinstance(normalizer, GivesProbabilities) and normalizer.gives_probabilities
    return able and selected_layers(stream) == [EVENTS]
