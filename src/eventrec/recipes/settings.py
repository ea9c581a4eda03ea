"""`--set KEY=VALUE`: one change to a recipe's table."""

import tomllib
from typing import Any

from eventrec.errors import UsageError, unknown
from eventrec.plugin.hooks import Kind
from eventrec.plugin.options import parameters
from eventrec.plugin.registry import registry
from eventrec.recipes.recipe import STREAM_KINDS

Table = dict[str, Any]
_RECIPE_KEYS = (
    "views",
    "fuse",
    "precision",
    "refit",
    "submission",
    "min_score",
    "prompts",
    "none_classifier",
)


class NoSuchOwner(UsageError):
    """The setting is for something that this recipe doesn't have."""


def parse_setting(text: str) -> tuple[str, Any]:
    """A value in brackets or quotes is TOML; any other is converted by its option's type."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise UsageError(f"--set takes KEY=VALUE, such as classifier.C=10, and not '{text}'.")
    if not value.startswith(("[", "{", '"', "'")):
        return key, value
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        raise UsageError(
            f'The value of {key} is not valid TOML; write a list as ["a", "b"].'
        ) from None


def apply_setting(recipe: Table, key: str, value: Any) -> None:
    """A key of the recipe, finetune.KEY, screen.KEY, or [streams.N.]weight or OWNER.OPTION.

    OWNER is a component's kind or name.
    """
    streams, parts = recipe["streams"], key.split(".")
    if parts[0] == "streams":
        by_number = {str(number): stream for number, stream in enumerate(streams)}
        number = parts[1] if len(parts) > 1 else ""
        if number not in by_number:
            raise NoSuchOwner(unknown("stream", number, by_number))
        streams, parts = [by_number[number]], parts[2:]
    match parts:
        case ["weight"]:
            for stream in streams:
                stream["weight"] = value
        case [name] if name in _RECIPE_KEYS:
            recipe[name] = value
        case ["none_classifier", option]:
            if isinstance(recipe.get("none_classifier"), str):  # from an earlier setting
                recipe["none_classifier"] = {"name": recipe["none_classifier"]}
            choice = recipe.get("none_classifier") or recipe["classifier"]
            _set_option([("classifier", choice)], "classifier", option, value)
        case ["screen", name]:
            recipe.setdefault("screen", {})[name] = value
        case ["finetune", name] if "finetune" in recipe:
            recipe["finetune"][name] = value
        case ["finetune", _]:
            raise NoSuchOwner(f"This recipe doesn't fine-tune, so it has no {key}; add --finetune.")
        case [owner, option]:
            chosen = [(kind, stream[kind]) for stream in streams for kind in STREAM_KINDS]
            _set_option([*chosen, ("classifier", recipe["classifier"])], owner, option, value)
        case _:
            raise UsageError(
                f"'{key}' is not a setting; write one like classifier.C or streams.0.weight."
            )


def _set_option(chosen: list[tuple[Kind, Table]], owner: str, option: str, value: Any) -> None:
    owners: dict[str, list[tuple[Kind, Table]]] = {}
    for kind, choice in chosen:
        if registry().offers(kind, choice["name"]):  # a fine-tuned network's file has no options
            for name in (kind, choice["name"].partition(":")[0]):
                owners.setdefault(name, []).append((kind, choice))
    if owner not in owners:
        raise NoSuchOwner(unknown("component in this recipe", owner, owners))
    known: dict[str, object] = {}
    for kind, choice in owners[owner]:
        own = parameters(registry().find(kind, choice["name"]).load())
        known |= own
        if option in own:
            choice[option] = value
    if option not in known:
        raise NoSuchOwner(unknown(f"{owner} option", option, known))
