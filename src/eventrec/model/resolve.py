"""From a recipe and the command line's shorthand to a recipe with nothing left open."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from itertools import product
from typing import Any

from msgspec.structs import replace

from eventrec.errors import UsageError, unknown
from eventrec.files import StrPath
from eventrec.model.recipe import STREAM_KINDS, Choice, Recipe, Stream
from eventrec.plugin import Backbone, Layers
from eventrec.plugin.hooks import Kind
from eventrec.plugin.options import parameters
from eventrec.plugin.registry import registry


def make_recipe(
    base: Recipe | StrPath = "default",
    *,
    backbone: str | Sequence[str] = (),
    tap: str | Sequence[str] = (),
    normalizer: str | None = None,
    encoder: str | None = None,
    classifier: str | None = None,
    views: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Recipe:
    """Change `base` as the flags of `eventrec run` do, fill in the rest, and check all of it.

    Several backbones or taps make a stream for each pair. `settings` are those of `--set`.
    """
    recipe = base if isinstance(base, Recipe) else Recipe.load(base)
    streams: list[Stream] = []
    for stream in recipe.streams:
        for net, layer in product(_each(backbone, stream.backbone), _each(tap, stream.tap)):
            made = _complete(replace(stream, backbone=net, tap=layer), normalizer, encoder)
            if made not in streams:
                streams.append(deepcopy(made))
    table = Recipe(streams, _chosen(classifier, recipe.classifier)).to_dict()
    table["views"] = views or recipe.views
    for key, value in (settings or {}).items():
        _set(table, key, value)
    recipe = Recipe.from_dict(table)
    for stream in recipe.streams:
        for kind, choice in stream.choices().items():
            _fill_options(kind, choice)
        _check(stream, recipe)
    _fill_options("classifier", recipe.classifier)
    return recipe


def parse_setting(text: str) -> tuple[str, Any]:
    """KEY=VALUE. A value in brackets or quotes is TOML; any other is converted by its option."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise UsageError(f"--set takes KEY=VALUE, such as svm.C=10, and not '{text}'.")
    if not value.startswith(("[", "{", '"', "'")):
        return key, value
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        raise UsageError(
            f'The value of {key} is not valid TOML; write a list as ["a", "b"].'
        ) from None


def create(kind: Kind, choice: Choice) -> Any:
    return registry().create(kind, choice.name, choice.options)


def _chosen(name: str | None, current: Any) -> Any:
    """A flag that names the recipe's own component keeps its options."""
    return current if name is None or (current and current.name == name) else Choice(name)


def _each(names: str | Sequence[str], current: Choice | None) -> list[Any]:
    names = [names] if isinstance(names, str) else names
    return [_chosen(name, current) for name in names] or [current]


def _complete(stream: Stream, normalizer: str | None, encoder: str | None) -> Stream:
    """Apply the two flags, which are for local layers, and give what is unset its usual value."""
    for kind, name in (("normalizer", normalizer), ("encoder", encoder)):
        if name:
            registry().find(kind, name)  # type: ignore[arg-type]
    layers: Layers = create("backbone", stream.backbone).layers
    wants_local = encoder or normalizer or stream.encoder or stream.normalizer
    tap = _tap(stream.tap or Choice("local" if wants_local else "global"), layers)
    if set(create("tap", tap).select(layers)) <= set(layers.pooled):
        normalizer = encoder = None
    encoding = _chosen(encoder, stream.encoder) or Choice("mean")
    usual = Choice(create("encoder", encoding).normalizer)
    normalizing = _chosen(normalizer, stream.normalizer) or usual
    return replace(stream, tap=tap, normalizer=normalizing, encoder=encoding)


def _tap(choice: Choice, layers: Layers) -> Choice:
    """A name that is no tap's is a layer's."""
    if registry().offers("tap", choice.name):
        return choice
    names = layers.local + layers.pooled
    for spelling in (choice.name, choice.name.replace("-", "_")):  # the paper prints conv5-3
        if spelling in names:
            return Choice(f"layer:{spelling}", choice.options)
    taps = [name for name in registry().names("tap") if ":" not in name]
    raise unknown("tap or layer", choice.name, [*taps, *names])


def _set(table: dict[str, Any], key: str, value: Any) -> None:
    """[streams.N.]weight, or [streams.N.]OWNER.OPTION, where OWNER is a kind or a name."""
    streams, parts = table["streams"], key.split(".")
    if parts[0] == "streams":
        by_number = {str(number): stream for number, stream in enumerate(streams)}
        if (number := "".join(parts[1:2])) not in by_number:
            raise unknown("stream", number, by_number)
        streams, parts = [by_number[number]], parts[2:]
    if parts == ["weight"]:
        for stream in streams:
            stream["weight"] = value
        return
    if len(parts) != 2:
        raise UsageError(f"'{key}' is not a setting; write one like svm.C or streams.0.weight.")
    owner, option = parts
    owners = list(_owners(streams, table["classifier"]))
    meant = [(kind, choice) for name, kind, choice in owners if name == owner]
    if not meant:
        raise unknown("component in this recipe", owner, dict.fromkeys(n for n, *_ in owners))
    options = [parameters(registry().find(kind, choice["name"]).load()) for kind, choice in meant]
    if not any(option in known for known in options):
        raise unknown(f"{owner} option", option, {name: 0 for known in options for name in known})
    for (_, choice), known in zip(meant, options, strict=True):
        if option in known:
            choice[option] = value


def _owners(
    streams: list[dict[str, Any]], classifier: dict[str, Any]
) -> Iterator[tuple[str, Kind, dict[str, Any]]]:
    """Each component's table, once under its kind and once under its name."""
    chosen = [(kind, stream[kind]) for stream in streams for kind in STREAM_KINDS]
    for kind, choice in [*chosen, ("classifier", classifier)]:
        yield kind, kind, choice
        yield choice["name"].partition(":")[0], kind, choice


def _fill_options(kind: Kind, choice: Choice) -> None:
    """A model stores every option, so that a later change of defaults leaves it as it was."""
    choice.options = registry().options(kind, choice.name, choice.options)
    create(kind, choice)


def _check(stream: Stream, recipe: Recipe) -> None:
    backbone: Backbone = create("backbone", stream.backbone)
    create("tap", stream.choices()["tap"]).select(backbone.layers)
    if recipe.views == "dense" and backbone.preprocessing.fixed:
        raise UsageError(
            f"{stream.backbone.name} takes one size of input, so it has no dense views; "
            "use --views single or paper."
        )
