"""A recipe: weighted streams and a classifier, as a TOML file describes them."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import msgspec

from eventrec.errors import UsageError, reason, unknown
from eventrec.files import StrPath, read_text
from eventrec.plugin import Count, Positive
from eventrec.plugin.hooks import Kind
from eventrec.plugin.registry import registry
from eventrec.recipes.defaults import MIN_SCORE, defaults
from eventrec.recipes.tuned import is_tuned_file

STREAM_KINDS: tuple[Kind, ...] = ("backbone", "tap", "normalizer", "encoder")
MAX_RECIPE_BYTES = 10**6
USUAL = "auto"  # the classifier of a recipe that names none, until the recipe is resolved

Views = Literal["single", "dense", "paper"]
Precision = Literal["float32", "bfloat16", "float16", "int8"]  # of a network's arithmetic
Probability = Annotated[float, msgspec.Meta(ge=0, le=1)]
Prompt = Annotated[str, msgspec.Meta(pattern=r"\{\}")]


class Choice(msgspec.Struct):
    """A component's name with its options. In TOML: "NAME", or { name = "NAME", C = 10 }."""

    name: str
    options: dict[str, Any] = {}

    @property
    def short(self) -> str:
        """As a user types it: a layer's name needs no tap in front."""
        return self.name.removeprefix(f"{defaults().layer_tap}:")


class Stream(msgspec.Struct):
    """What is left as None gets its usual value when the recipe is resolved."""

    backbone: Choice
    tap: Choice | None = None
    normalizer: Choice | None = None
    encoder: Choice | None = None
    weight: Positive = 1.0
    finetune: bool | None = None  # by default, whether the recipe has a [finetune] table
    role: Literal["object", "scene"] | None = None
    keep_text: bool | None = None  # when fine-tuned; by default it does wherever it can

    def choices(self) -> dict[Kind, Choice]:
        chosen = (self.backbone, self.tap, self.normalizer, self.encoder)
        return {kind: c for kind, c in zip(STREAM_KINDS, chosen, strict=True) if c is not None}


class FineTune(msgspec.Struct):
    schedule: Literal["auto", "paper"] = "auto"
    steps: Count | None = None
    batch: Count | None = None  # over all processes
    rate: Positive | None = None
    dropout: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.5
    weight_decay: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 5e-4
    freeze: str | list[str] = []  # layers that stay as they are, with all below them
    # The share of the photos that only calibrate the scores; by default the schedule's.
    hold_out: Annotated[float, msgspec.Meta(ge=0, le=0.5)] | None = None
    # For a network that keeps its text: the share of each weight's change that is kept.
    mix: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1.0
    # These two don't change the result.
    micro_batch: Count | None = None
    checkpoint_seconds: Annotated[float, msgspec.Meta(ge=0)] = 180

    @property
    def frozen(self) -> list[str]:
        return [self.freeze] if isinstance(self.freeze, str) else self.freeze


class Screen(msgspec.Struct):
    """A quicker recipe that sees every photo first. The recipe itself sees only those it passes."""

    recipe: str
    min_score: Probability  # of all the events together


class Recipe(msgspec.Struct):
    streams: list[Stream]
    classifier: Choice = msgspec.field(default_factory=lambda: Choice(USUAL))
    views: Views = "single"
    fuse: Literal["features", "scores"] = "features"
    precision: Literal["float32", "int8"] | None = None  # what `--precision auto` then means
    finetune: FineTune | None = None
    refit: bool = False  # after scoring, fit again with the val photos added
    submission: bool = False  # write ChaLearn's ZIP for the unlabelled test photos
    # For a classifier that can't learn "none" itself: the one whose ability it borrows.
    none_classifier: Choice | None = None
    min_score: Probability = MIN_SCORE  # that a photo's likeliest event needs, to be its label
    prompts: list[Prompt] | None = None  # that a class's name is put in, instead of the usual ones
    screen: Screen | None = None

    @property
    def weights(self) -> list[float]:
        return [stream.weight for stream in self.streams]

    def streams_by_backbone(self) -> list[list[int]]:
        """The numbers of the streams that share each network, and so its forward pass."""
        groups: dict[str, list[int]] = {}
        for number, stream in enumerate(self.streams):
            network = (stream.backbone, stream.finetune, bool(stream.keep_text))
            groups.setdefault(repr(network), []).append(number)
        return list(groups.values())

    @classmethod
    def load(cls, name: StrPath) -> Self:
        """A TOML file, or an installed recipe by name."""
        path = Path(name)
        if path.suffix.lower() == ".toml" and not path.is_file():
            raise UsageError(f"The recipe file {path} does not exist; check the path.")
        if path.is_file():
            text = read_text(path, MAX_RECIPE_BYTES)
        else:
            text = registry().find("recipe", str(name)).text()
        try:
            table = tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise UsageError(f"The recipe {name} is not valid TOML: {reason(error)}.") from None
        # So that a copy of the default recipe works. They are read from the installed one.
        table.pop("defaults", None)
        recipe = cls.from_dict(table)
        if recipe.screen and recipe.screen.recipe.lower().endswith(".toml"):
            recipe.screen.recipe = str((path.parent / recipe.screen.recipe).absolute())
        for stream in recipe.streams:
            if is_tuned_file(stream.backbone.name):  # its path starts from the recipe's folder
                stream.backbone.name = str(path.parent / stream.backbone.name)
            family, _, member = stream.backbone.name.partition(":")
            if (
                path.is_file()
                and takes_folder(stream.backbone.name)
                and (path.parent / member).is_dir()
            ):
                stream.backbone.name = f"{family}:{path.parent / member}"
        return recipe

    @classmethod
    def from_dict(cls, table: Mapping[str, Any]) -> Self:
        """From what a recipe's TOML parses to."""
        plain = _expand(table, Recipe, "recipe key")
        streams, tuning = plain.get("streams"), plain.get("finetune")
        if not isinstance(streams, list) or not streams:
            raise UsageError("The recipe has no streams; add a [[streams]] table with a backbone.")
        plain["streams"] = [
            _expand(stream, Stream, "stream key") if isinstance(stream, dict) else stream
            for stream in streams
        ]
        if isinstance(tuning, bool):
            plain["finetune"] = {} if tuning else None
        elif isinstance(tuning, dict):
            _expand(tuning, FineTune, "finetune setting")
        if isinstance(plain.get("screen"), dict):
            _expand(plain["screen"], Screen, "screen setting")
        if plain.get("views", "single") not in get_args(Views):
            raise unknown("kind of views", str(plain["views"]), get_args(Views))
        try:
            return msgspec.convert(plain, cls, strict=False)
        except msgspec.ValidationError as error:
            raise UsageError(f"The recipe has a mistake: {reason(error)}.") from None

    def to_dict(self) -> dict[str, Any]:
        """The form that `from_dict` reads."""
        return {**_table(self), "streams": [_table(stream) for stream in self.streams]}

    def __str__(self) -> str:
        screen = f", screened by {self.screen.recipe}" if self.screen else ""
        return f"{' + '.join(map(_summary, self.streams))} > {self.classifier.name}{screen}"


def _summary(stream: Stream) -> str:
    text = " > ".join(choice.short for choice in stream.choices().values())
    if stream.finetune:
        text = f"fine-tuned {text}"
    return f"[{text}]" if stream.weight == 1 else f"[{text} x {stream.weight:g}]"


def takes_folder(backbone: str) -> bool:
    """Whether what follows the colon in this name may be a folder."""
    offers = registry().offers("backbone", backbone)
    return bool(backbone.partition(":")[2]) and any(item.component.folders for item in offers)


def _table(value: Any) -> Any:
    if isinstance(value, Choice):
        return {"name": value.name, **msgspec.to_builtins(value.options)}
    if isinstance(value, msgspec.Struct):
        fields = msgspec.structs.asdict(value).items()
        return {name: _table(field) for name, field in fields if field is not None}
    return value


def _expand(table: Mapping[str, Any], struct: type[msgspec.Struct], what: str) -> dict[str, Any]:
    """Check a table's keys, and write each component in the long form of a Choice."""
    plain = dict(table)
    for key, value in table.items():
        if key not in struct.__struct_fields__:
            raise unknown(what, key, struct.__struct_fields__)
        if key in (*STREAM_KINDS, "classifier", "none_classifier"):
            options = dict(value) if isinstance(value, dict) else {"name": value}
            name = options.pop("name", None)
            if not isinstance(name, str):
                raise UsageError(
                    f'In the recipe, {key} must be "NAME" or {{ name = "NAME", ... }}.'
                )
            plain[key] = {"name": name, "options": options}
    return plain
