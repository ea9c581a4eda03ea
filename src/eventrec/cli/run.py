"""eventrec run"""

from pathlib import Path
from typing import Annotated

from typer import Option

import eventrec
from eventrec.cli import options
from eventrec.cli.running import runs_networks
from eventrec.cli.show import finish, show_evaluation
from eventrec.files import new_folder
from eventrec.inference.options import RunKeywords
from eventrec.terminal import log, shell_words


@runs_networks
def run(
    data: options.Data = None,
    dataset: options.Dataset = None,
    test: options.Test = None,
    archive: Annotated[
        list[Path] | None,
        Option(metavar="PHOTOS", help="Your unlabelled photos, to learn none from. Repeatable."),
    ] = None,
    labels: options.LabelList = None,
    labels_file: options.LabelsFile = None,
    background: options.Background = None,
    recipe: options.Recipe = None,
    backbone: options.Backbones = None,
    tap: options.Taps = None,
    normalizer: options.Normalizer = None,
    encoder: options.Encoder = None,
    classifier: Annotated[
        str | None,
        options.pick("classifier", "By default, one that reads text if the backbone does."),
    ] = None,
    views: options.Views = None,
    finetune: options.FineTune = None,
    object_net: options.ObjectNet = None,
    scene_net: options.SceneNet = None,
    swaps: options.Swaps = None,
    settings: options.Settings = None,
    shots: options.Shots = None,
    seed: options.Seed = 0,
    refit: Annotated[
        bool | None, Option(help="After scoring, fit again with the val photos added.")
    ] = None,
    out: options.Out = None,
    force: options.Force = False,
    strict: options.Strict = False,
    *,
    running: RunKeywords,
) -> None:
    """Fit a model on labelled photos, score it and save it."""
    made = eventrec.make_recipe(
        recipe or "default",
        backbone=backbone or (),
        tap=tap or (),
        normalizer=normalizer,
        encoder=encoder,
        classifier=classifier,
        views=views,
        finetune=finetune,
        swap=options.parse_swaps(swaps, object=object_net, scene=scene_net),
        settings=options.parse_settings(settings, refit=refit),
    )
    options.leave_to_the_first_process([made])
    out = out or new_folder()
    result = eventrec.run(
        options.labelled_set(data, dataset),
        made,
        test=test,
        labels=options.parse_labels(labels, labels_file),
        background=background,
        archive=archive,
        out=out,
        force=force,
        shots=shots,
        seed=seed,
        **running,
    )
    show_evaluation(result.evaluation)
    log.info("Saved the model, metrics, predictions and report.html in %s.", out)
    log.info("Next: eventrec predict PHOTOS --model %s", shell_words(out))
    finish(result.evaluation.left_out, strict)
