"""eventrec tag"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import eventrec
from eventrec.cli import options
from eventrec.cli.running import runs_networks
from eventrec.cli.show import finish
from eventrec.errors import UsageError
from eventrec.inference.options import RunKeywords
from eventrec.keywords.programs import ProgramName
from eventrec.photos.find import must_exist
from eventrec.terminal import counted, log, printable

if TYPE_CHECKING:
    from eventrec.keywords.writer import Tagging


@runs_networks
def tag(
    photos: options.Photos,
    model: options.ModelFile = None,
    labels: options.LabelList = None,
    labels_file: options.LabelsFile = None,
    vocabularies: options.Vocabularies = None,
    background: options.Background = None,
    recipe: options.Recipe = None,
    backbone: options.Backbones = None,
    parent: Annotated[
        str | None, Option(metavar="NAME", help="File the events under this keyword; '' for none.")
    ] = None,
    reject: options.Reject = True,
    min_score: options.MinScore = None,
    corrections: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A label file to import as answers first. Repeatable."),
    ] = None,
    by_occasion: Annotated[
        bool, Option("--by-occasion", help="Photos share the event of their occasion.")
    ] = False,
    by_folder: Annotated[
        bool, Option("--by-folder", help="Photos share the event of their folder.")
    ] = False,
    answers_only: Annotated[
        bool, Option("--answers-only", help="Write people's answers, and use no model.")
    ] = False,
    program: Annotated[
        ProgramName | None,
        Option(
            "--for", case_sensitive=False, help="Suit this catalogue, and say what to do in it."
        ),
    ] = None,
    adobe: Annotated[
        bool, Option("--adobe", help="Make sidecars named photo.xmp instead of photo.jpg.xmp.")
    ] = False,
    embed: Annotated[
        bool, Option("--embed", help="Write inside JPEG, TIFF, PNG, DNG and HEIC files.")
    ] = False,
    keep_times: Annotated[
        bool, Option("--keep-times", help="With --embed, keep the photos' modification times.")
    ] = False,
    remove: Annotated[
        bool, Option("--remove", help="Take out the keywords that eventrec added.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the changes, and make none.")] = False,
    library: options.LibraryFile = None,
    strict: options.Strict = False,
    *,
    running: RunKeywords,
) -> None:
    """Write each photo's events as keywords for your catalogue. A person's answer always wins."""
    if by_occasion and by_folder:
        raise UsageError("Give --by-occasion or --by-folder, not both.")
    if keep_times and not embed:
        raise UsageError("--keep-times is for --embed; without that, no photo is changed.")
    for path in photos:
        must_exist(path)

    def show(change: eventrec.Change) -> None:
        print(*map(printable, (change.action, change.keyword or "", change.sidecar)), sep="\t")

    if remove:
        job = eventrec.untag(
            photos,
            library=library,
            embed=embed,
            keep_times=keep_times,
            dry_run=dry_run,
            on_change=show,
        )
    elif answers_only != bool(model or labels or labels_file or vocabularies):
        names = options.parse_labels(labels, labels_file, vocabularies)
        loaded = (
            None
            if answers_only
            else options.open_model(
                model,
                running,
                labels=names,
                background=background,
                recipe=recipe,
                backbone=backbone,
            )
        )
        job = eventrec.tag(
            photos,
            loaded,
            parent=parent,
            min_score=min_score,
            reject=reject,
            by="occasion" if by_occasion else "folder" if by_folder else None,
            corrections=corrections,
            descriptions=names,
            library=library,
            program=program,
            adobe=adobe,
            embed=embed,
            keep_times=keep_times,
            dry_run=dry_run,
            on_change=show,
        )
    else:
        raise UsageError(
            "Say which events to tag, with either --model FILE, --labels A,B,C, "
            "--vocabulary events or --answers-only."
        )
    _summarise(job, embed, dry_run)
    finish(job.left_out, strict)
    if job.advice and not dry_run:
        log.info("%s", job.advice)


def _summarise(job: Tagging, embed: bool, dry_run: bool) -> None:
    start = "Dry run, so nothing is written. " if dry_run else ""
    if embed:
        start += f"Changed the keywords inside {counted(job.actions['embed'], 'photo')}. "
    counts = (f"{job.actions[action]:,}" for action in ("create", "update", "delete", "keep"))
    log.info(f"{start}Sidecars: %s new, %s changed, %s deleted; %s need no change.", *counts)
    if job.outdated_inside:
        remedy = "they have hard links" if embed else "add --embed to change those"
        photos = counted(job.outdated_inside, "photo")
        log.warning("Earlier keywords are still embedded in %s; %s.", photos, remedy)
