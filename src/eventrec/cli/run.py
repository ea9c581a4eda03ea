"""eventrec run"""

import secrets
import shlex
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import eventrec
from eventrec.cli.options import (
    Device,
    Force,
    NoCache,
    Precision,
    Strict,
    WeightFiles,
    names_of,
    parse_weights,
)
from eventrec.cli.show import finish, show_evaluation
from eventrec.errors import UsageError
from eventrec.plugin.hooks import Kind
from eventrec.terminal import log


def _pick(kind: Kind, text: str, metavar: str = "NAME") -> Any:
    return Option(
        help=text, metavar=metavar, autocompletion=names_of(kind), rich_help_panel="Recipe"
    )


def run(
    data: Annotated[
        Path | None,
        Argument(help="Class folders, or a label file. Without it, the built-in example."),
    ] = None,
    dataset: Annotated[
        str | None, Option(metavar="NAME", help="A set to download instead of DATA: wider-face.")
    ] = None,
    test: Annotated[
        Path | None, Option(metavar="DIR", help="Score on these; unlabelled ones get predictions.")
    ] = None,
    recipe: Annotated[
        str, _pick("recipe", "What the flags below change.", "NAME|FILE")
    ] = "default",
    backbone: Annotated[list[str] | None, _pick("backbone", "A network. Repeatable.")] = None,
    tap: Annotated[list[str] | None, _pick("tap", "A tap or a layer's name. Repeatable.")] = None,
    normalizer: Annotated[str | None, _pick("normalizer", "For local layers.")] = None,
    encoder: Annotated[str | None, _pick("encoder", "For local layers.")] = None,
    classifier: Annotated[str | None, _pick("classifier", "svm unless the recipe says.")] = None,
    views: Annotated[
        Literal["single", "dense", "paper"] | None,
        Option(help="One view; three scales, flipped; or 30 crops.", rich_help_panel="Recipe"),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="Such as svm.C=10 or streams.0.weight=2; `list-plugins NAME` shows options.",
            rich_help_panel="Recipe",
        ),
    ] = None,
    weights: WeightFiles = None,
    shots: Annotated[int | None, Option(metavar="N", help="Train on N photos a class.")] = None,
    seed: Annotated[int, Option(metavar="N", help="For the split and all sampling.")] = 0,
    refit: Annotated[
        bool, Option("--refit", help="After scoring, fit again with the val photos added.")
    ] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="By default a new folder under runs/.")
    ] = None,
    force: Force = False,
    device: Device = "auto",
    precision: Precision = "auto",
    no_cache: NoCache = False,
    strict: Strict = False,
) -> None:
    """Fit a model on labelled photos, score it and save it."""
    from eventrec.model.resolve import parse_setting

    if data and dataset:
        raise UsageError("Give DATA or --dataset, not both.")
    made = eventrec.make_recipe(
        recipe,
        backbone=backbone or (),
        tap=tap or (),
        normalizer=normalizer,
        encoder=encoder,
        classifier=classifier,
        views=views,
        settings=dict(map(parse_setting, settings or ())),
    )
    out = out or _new_folder()
    if data is None:
        data = eventrec.dataset(dataset or "example")
        if not dataset:
            log.info(
                "No DATA given, so this uses the built-in example: drawn pictures in %s.", data
            )
    result = eventrec.run(
        data,
        made,
        test=test,
        out=out,
        force=force,
        refit=refit,
        weights=parse_weights(weights),
        shots=shots,
        seed=seed,
        device=device,
        precision=precision,
        cache=not no_cache,
    )
    show_evaluation(result.evaluation)
    log.info("Saved the model, metrics and predictions in %s.", out)
    log.info("Next: eventrec predict PHOTOS --model %s", shlex.quote(str(out)))
    finish(result.evaluation.left_out, strict)


def _new_folder() -> Path:
    """The random part keeps apart runs that start in the same second."""
    return Path("runs", f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(2)}")
