"""Options that several commands share."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

import eventrec
from eventrec.errors import UsageError
from eventrec.inference.options import RunKeywords
from eventrec.photos.find import is_photo
from eventrec.plugin.hooks import Kind
from eventrec.plugin.registry import registry
from eventrec.table_reader import WORKBOOK_SUFFIXES
from eventrec.tables import TextFormat
from eventrec.terminal import log
from eventrec.words.lists import VOCABULARIES, Described, described, vocabulary

_NAMES, _RECIPE, RUNNING = "Class names", "Recipe", "Running"

Strict = Annotated[
    bool, Option("--strict", help="Exit with 1 if a photo was skipped.", rich_help_panel=RUNNING)
]
Force = Annotated[bool, Option("--force", help="Replace existing output files.")]
ListFormat = Annotated[TextFormat, Option("--format", help="For standard output.")]
ModelFile = Annotated[
    Path | None, Option("--model", metavar="FILE", help="A model file, or the folder of a run.")
]
LabelList = Annotated[
    list[str] | None,
    Option("--labels", metavar="A,B,C", help="Names of events.", rich_help_panel=_NAMES),
]
LabelsFile = Annotated[
    Path | None,
    Option(
        metavar="FILE", help="A line for each: NAME, or NAME: DESCRIPTION.", rich_help_panel=_NAMES
    ),
]
Vocabularies = Annotated[
    list[str] | None,
    Option(
        "--vocabulary",
        metavar="NAME",
        help=f"A built-in list of names: {', '.join(VOCABULARIES)}. Repeatable.",
        autocompletion=lambda: list(VOCABULARIES),
        rich_help_panel=_NAMES,
    ),
]
LibraryFile = Annotated[
    Path | None,
    Option(
        "--library", metavar="FILE", help="By default EVENTREC_LIBRARY, or one in your data folder."
    ),
]
Output = Annotated[
    Path | None, Option(metavar="FILE", help="Write here instead of standard output.")
]
Reject = Annotated[
    bool, Option(help="Allow for none. With --no-reject, every photo shows one of the classes.")
]
MinScore = Annotated[
    float | None,
    Option(min=0, max=1, help="The score that a label needs; by default the recipe's, 0.3."),
]
Background = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The class that means none; Non-Class by default.",
        rich_help_panel=_NAMES,
    ),
]


Data = Annotated[
    Path | None, Argument(help="Class folders, or a label file. Without it, the built-in example.")
]
Photos = Annotated[list[Path], Argument(help="Photos, and folders to search at any depth.")]
PhotosOrLibrary = Annotated[
    list[Path] | None, Argument(help="Photos and folders. Without any, those in the library.")
]
Dataset = Annotated[
    str | None, Option(metavar="NAME", help="A set to download instead of DATA: wider-face.")
]
Test = Annotated[
    Path | None, Option(metavar="DIR", help="Score on these; unlabelled ones get predictions.")
]
Shots = Annotated[int | None, Option(metavar="N", help="Train on N photos a class.")]
Seed = Annotated[int, Option(metavar="N", help="For the split and all sampling.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="By default a new folder under runs/.")]


# For an option whose value may be left out: what a value looks like, and its default.
_OPTIONAL = {"--ray": (r"local|auto|[^/]+:\d+", "local"), "--report": (r".+\.html?", "report.html")}


def with_values(arguments: Sequence[str]) -> list[str]:
    """Typer has no option with an optional value."""
    words = list(arguments)
    for place, word in enumerate(words[: words.index("--") if "--" in words else None]):
        if word in _OPTIONAL:
            looks, default = _OPTIONAL[word]
            if not re.fullmatch(looks, "".join(words[place + 1 : place + 2]), re.IGNORECASE):
                words[place] = f"{word}={default}"
    return words


def names_of(kind: Kind) -> Callable[[str], list[tuple[str, str]]]:
    """Shell completion for a kind of component."""

    def complete(incomplete: str) -> list[tuple[str, str]]:
        components = (item.component for item in registry().installed)
        offers = [(c.name.removesuffix("NAME"), c.summary) for c in components if c.kind == kind]
        return [offer for offer in offers if offer[0].startswith(incomplete)]

    return complete


def pick(kind: Kind, text: str, metavar: str = "NAME") -> Any:
    return Option(
        help=text, metavar=metavar, autocompletion=names_of(kind), rich_help_panel=_RECIPE
    )


Recipe = Annotated[str | None, pick("recipe", "What the flags below change.", "NAME|FILE")]
Backbones = Annotated[
    list[str] | None, pick("backbone", "A network, or a file from `finetune`. Repeatable.")
]
Taps = Annotated[list[str] | None, pick("tap", "A tap or a layer's name. Repeatable.")]
Normalizer = Annotated[str | None, pick("normalizer", "For local layers.")]
Encoder = Annotated[str | None, pick("encoder", "For local layers.")]
ObjectNet = Annotated[str | None, pick("backbone", "Instead of the recipe's; or none.")]
SceneNet = ObjectNet
Swaps = Annotated[
    list[str] | None,
    Option("--swap", metavar="OLD=NEW", help="Replace any backbone.", rich_help_panel=_RECIPE),
]
Views = Annotated[
    Literal["single", "dense", "paper"] | None,
    Option(help="One view; three scales, flipped; or 30 crops.", rich_help_panel=_RECIPE),
]
FineTune = Annotated[
    bool | None, Option(help="Fine-tune each network first.", rich_help_panel=_RECIPE)
]


def setting(text: str) -> Any:
    return Option("--set", metavar="KEY=VALUE", help=text, rich_help_panel=_RECIPE)


Settings = Annotated[
    list[str] | None,
    setting("Such as classifier.C=10 or finetune.steps=500; `list-plugins NAME` shows options."),
]


def parse_settings(texts: Sequence[str] | None, **flags: object) -> dict[str, Any]:
    """With the flags that stand for a setting, where they were given."""
    settings, sweep = parse_sweep(texts, **flags)
    if sweep:
        raise UsageError(
            f"{next(iter(sweep))} is given more than once; keep one value, or try them all with "
            "`eventrec compare`."
        )
    return settings


def parse_sweep(
    texts: Sequence[str] | None, **flags: object
) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The keys that have one value, and those that have several."""
    from eventrec.recipes.settings import parse_setting

    values: dict[str, list[Any]] = {}
    for key, value in [*map(parse_setting, texts or ()), *flags.items()]:
        if value is not None:
            values.setdefault(key, []).append(value)
    sweep = {key: given for key, given in values.items() if len(given) > 1}
    return {key: given[0] for key, given in values.items() if key not in sweep}, sweep


def parse_swaps(texts: Sequence[str] | None, **roles: str | None) -> dict[str, str]:
    swaps = {role: name for role, name in roles.items() if name}
    for text in texts or ():
        old, _, new = text.partition("=")
        if not new:
            raise UsageError(f"--swap takes OLD=NEW, and not '{text}'.")
        swaps[old] = new
    return swaps


def parse_labels(
    lists: Sequence[str] | None, file: Path | None, vocabularies: Sequence[str] | None = None
) -> Described | None:
    if lists is None and file is None and not vocabularies:
        return None
    suffix = Path(lists[0]).suffix.lower() if lists and len(lists) == 1 else ""
    if lists and suffix in (".txt", ".csv", ".tsv", *WORKBOOK_SUFFIXES):
        raise UsageError(f"--labels takes names; for a file, write --labels-file {lists[0]}.")
    given = described("\n".join(lists)) if lists else {}
    given |= described(file) if file else {}
    built_in = vocabulary(",".join(vocabularies)) if vocabularies else {}
    own = {name.casefold() for name in given}
    return {name: texts for name, texts in built_in.items() if name.casefold() not in own} | given


def open_model(model: Path | None, running: RunKeywords, **by_name: Any) -> eventrec.Model:
    """The saved model, or else one from names alone."""
    if model is None:
        recipe, backbone = by_name.pop("recipe") or "default", by_name.pop("backbone") or ()
        made = eventrec.make_recipe(recipe, backbone=backbone)
        return eventrec.zero_shot(recipe=made, **by_name, **running)
    if given := [name for name, value in by_name.items() if value]:
        flag = "--labels and --vocabulary" if given[0] == "labels" else f"--{given[0]}"
        raise UsageError(f"A model has its own classes and recipe; drop --model or {flag}.")
    return eventrec.load(model, **running)


def model_or_recipe(
    model: Path | None, recipe: str | None, running: RunKeywords, **flags: Any
) -> eventrec.Model | eventrec.Recipe:
    """For a job that needs only vectors."""
    if not model:
        return eventrec.make_recipe(recipe or "default", **flags)
    if recipe or any(flags.values()):
        raise UsageError("A model has its own recipe; give --model or a recipe's flags, not both.")
    return eventrec.load(model, **running)


def refuse_to_overwrite_data(output: Path) -> None:
    if is_photo(output.name) or output.suffix in (".eventrec", ".sqlite"):
        raise UsageError(f"--output names the file to write, so it can't be {output}.")


def labelled_set(data: Path | None, dataset: str | None) -> Path:
    if data and dataset:
        raise UsageError("Give DATA or --dataset, not both.")
    folder = data or eventrec.dataset(dataset or "example")
    if not (data or dataset):
        log.info("No DATA given, so this uses the built-in example: drawn pictures in %s.", folder)
    return folder


def leave_to_the_first_process(recipes: Sequence[eventrec.Recipe]) -> None:
    """Under torchrun, the other processes only help to fine-tune."""
    helper = os.environ.get("RANK", "0") != "0" and "TORCHELASTIC_RUN_ID" in os.environ
    if helper and not any(stream.finetune for recipe in recipes for stream in recipe.streams):
        raise Exit
