"""eventrec predict"""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Option

import eventrec
from eventrec.cli import options
from eventrec.cli.running import runs_networks
from eventrec.cli.show import finish, show_lines
from eventrec.errors import UsageError
from eventrec.files import check_writable
from eventrec.inference.options import RunKeywords
from eventrec.photos.find import LeftOut, find_photos
from eventrec.tables import Format, format_of
from eventrec.terminal import log


@runs_networks
def predict(
    photos: options.Photos,
    model: options.ModelFile = None,
    labels: options.LabelList = None,
    labels_file: options.LabelsFile = None,
    vocabularies: options.Vocabularies = None,
    background: options.Background = None,
    recipe: options.Recipe = None,
    backbone: options.Backbones = None,
    form: Annotated[
        Format | None,
        Option(
            "--format", help="chalearn is a submission ZIP. By default from --output, else table."
        ),
    ] = None,
    output: options.Output = None,
    raw: Annotated[
        bool, Option("--raw", help="The classifier's own scores instead of probabilities.")
    ] = False,
    reject: options.Reject = True,
    min_score: options.MinScore = None,
    explain: Annotated[
        bool, Option("--explain", help="Name the strongest objects and scenes in each photo.")
    ] = False,
    by_occasion: Annotated[
        bool,
        Option("--by-occasion", help="Give each photo the event of those taken with it."),
    ] = False,
    by_folder: Annotated[
        bool, Option("--by-folder", help="One event for each folder of photos.")
    ] = False,
    report: Annotated[
        Path | None,
        Option(metavar="[FILE.html]", help="Also write a gallery to look at and send."),
    ] = None,
    force: options.Force = False,
    strict: options.Strict = False,
    *,
    running: RunKeywords,
) -> None:
    """Say which event each photo shows: of a model's, of --labels, or of a built-in list."""
    if output:
        options.refuse_to_overwrite_data(output)
        check_writable(output, force)
    elif form == "chalearn":
        raise UsageError("A submission is a ZIP file; name it with --output.")
    if report:
        if report.suffix.lower() not in (".html", ".htm") or report == output:
            raise UsageError(f"--report names an .html file of its own, unlike {report}.")
        check_writable(report, force)
    form = form or format_of(output)
    if by_folder and by_occasion:
        raise UsageError("Give --by-occasion or --by-folder, not both.")
    if by_folder and (explain or form == "chalearn"):
        raise UsageError("--by-folder gives neither explanations nor a submission; drop one.")
    if by_occasion and form == "chalearn":
        raise UsageError("A submission scores each photo alone; drop --by-occasion.")
    if raw and (by_occasion or by_folder):
        raise UsageError("A group's event comes from its photos' probabilities; drop --raw.")
    left_out, names = LeftOut(), options.parse_labels(labels, labels_file, vocabularies)
    paths = find_photos(photos, left_out)

    from eventrec.model.exports.chalearn import check_names
    from eventrec.model.exports.predictions import lines, save_predictions
    from eventrec.model.none import NOTHING_TEACHES_NONE

    if form == "chalearn":
        check_names(paths)
    loaded = options.open_model(
        model, running, labels=names, background=background, recipe=recipe, backbone=backbone
    )
    reject = reject and form != "chalearn"
    classes = loaded.events if reject and not raw else loaded.classes
    cut = loaded.least_score(reject, min_score)
    predictions: Iterable[eventrec.Prediction] = loaded.stream(
        paths, left_out, raw=raw, reject=reject, min_score=cut, explain=explain
    )
    if reject and not loaded.knows_none:
        log.warning("%s, so it labels every photo.", NOTHING_TEACHES_NONE)
    if by_occasion:
        predictions = eventrec.by_occasion(predictions, loaded.background, min_score=cut)
    if report:
        gallery = eventrec.Gallery(loaded.classes, loaded.background, raw=raw)
        predictions = gallery.watch(predictions)
    if by_folder:
        predictions = eventrec.by_folder(predictions, loaded.background, min_score=cut)
    if output:
        save_predictions(predictions, classes, output, form, explain)
    else:
        show_lines(lines(predictions, classes, form, explain))
    if report:
        gallery.save(report)
        log.info("Open %s in a browser to see the labels; `eventrec review` corrects them.", report)
    finish(left_out, strict)
