"""eventrec duplicates"""

import eventrec
from eventrec.cli import options
from eventrec.cli.running import NoCache
from eventrec.cli.show import finish, show_records
from eventrec.photos.find import LeftOut
from eventrec.terminal import counted, log


def duplicates(
    photos: options.Photos,
    form: options.ListFormat = "table",
    no_cache: NoCache = False,
    strict: options.Strict = False,
) -> None:
    """List groups of copies: the same photo, or resized, cropped, mirrored or retouched."""
    left_out = LeftOut()
    groups = eventrec.duplicates(photos, left_out=left_out, cache=not no_cache)
    rows = ((number, str(path)) for number, group in enumerate(groups, 1) for path in group)
    show_records(("group", "path"), rows, form)
    log.info("%s in %s.", counted(sum(map(len, groups)), "photo"), counted(len(groups), "group"))
    finish(left_out, strict)
