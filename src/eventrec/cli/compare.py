"""eventrec compare"""

from typing import Annotated, Any, Literal

from typer import Option

import eventrec
from eventrec.cli import options
from eventrec.cli.options import pick
from eventrec.cli.running import runs_networks
from eventrec.cli.show import describe_scored_photos, finish, show_table
from eventrec.errors import UsageError
from eventrec.files import new_folder
from eventrec.inference.options import RunKeywords
from eventrec.recipes.defaults import DEFAULT_RECIPE
from eventrec.tables import as_markdown
from eventrec.terminal import counted, log

Names = list[str] | None


@runs_networks
def compare(
    data: options.Data = None,
    dataset: options.Dataset = None,
    test: options.Test = None,
    preset: Annotated[
        str | None, options.pick("preset", "A ready-made table, such as the paper's: table1.")
    ] = None,
    recipe: Annotated[Names, pick("recipe", "Repeat for more rows.", "NAME|FILE")] = None,
    backbone: Annotated[Names, pick("backbone", "Repeat for more rows; A+B fuses two.")] = None,
    tap: Annotated[Names, pick("tap", "Repeat for more rows; A+B fuses two.")] = None,
    normalizer: Annotated[Names, pick("normalizer", "Repeat for more rows.")] = None,
    encoder: Annotated[Names, pick("encoder", "Repeat for more rows.")] = None,
    classifier: Annotated[Names, pick("classifier", "Repeat for more rows.")] = None,
    views: options.Views = None,
    finetune: options.FineTune = None,
    object_net: options.ObjectNet = None,
    scene_net: options.SceneNet = None,
    swaps: options.Swaps = None,
    settings: Annotated[
        Names, options.setting("Such as svm.C=10. Repeat a key for a row with each value.")
    ] = None,
    shots: options.Shots = None,
    seed: options.Seed = 0,
    form: Annotated[
        Literal["table", "csv", "markdown"], Option("--format", help="For standard output.")
    ] = "table",
    out: options.Out = None,
    force: options.Force = False,
    strict: options.Strict = False,
    *,
    running: RunKeywords,
) -> None:
    """Score a grid of backbones, taps, encoders and classifiers on one split."""
    given = (backbone, tap, normalizer, encoder, classifier)
    kinds = ("backbone", "tap", "normalizer", "encoder", "classifier")
    axes: dict[str, Any] = {kind: names for kind, names in zip(kinds, given, strict=True) if names}
    if preset and (axes or len(recipe or ()) > 1):
        raise UsageError(
            "--preset chooses the rows; pick its nets with --object-net and --scene-net."
        )
    fixed, sweep = options.parse_sweep(settings)
    shared: dict[str, Any] = {
        "views": views,
        "finetune": finetune,
        "swap": options.parse_swaps(swaps, object=object_net, scene=scene_net),
        "settings": fixed,
        "sweep": sweep,
    }
    if preset:
        cells = eventrec.preset(preset, recipe[0] if recipe else None, **shared)
    else:
        cells = eventrec.grid([*(recipe or [DEFAULT_RECIPE])], **shared, **axes)
    options.leave_to_the_first_process([cell.recipe for cell in cells])
    out = out or new_folder()
    result = eventrec.compare(
        options.labelled_set(data, dataset),
        cells,
        test=test,
        out=out,
        force=force,
        shots=shots,
        seed=seed,
        **running,
    )
    if form == "table":
        headings, *rows = result.table()
        show_table(headings, rows, numbers=len(headings) - len(cells[0].row))
    else:
        print(result.csv() if form == "csv" else as_markdown(result.table()), end="")
    words = (
        "On %s (%s), with 95%% bootstrap intervals. Saved as CSV, Markdown and report.html in %s."
    )
    log.info(words, counted(result.photos, "photo"), result.split, out)
    describe_scored_photos(result)
    finish(result.left_out, strict)
