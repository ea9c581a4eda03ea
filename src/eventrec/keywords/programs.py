"""What each photo catalogue needs in order to show keywords. docs/tagging.md has the sources."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from eventrec.errors import unknown
from eventrec.photos.find import is_raw
from eventrec.photos.metadata.fields import FIELDS, FLAT
from eventrec.terminal import counted

ProgramName = Literal["lightroom", "digikam", "darktable", "immich", "photoprism"]
Naming = Literal["photo.jpg.xmp", "photo.xmp"]


@dataclass(frozen=True)
class Program:
    title: str
    naming: Naming | None  # None if it reads a sidecar of either name
    fields: tuple[str, ...]
    steps: str  # that make it show the new keywords
    sidecar_steps: str = ""  # and before those, if they are in sidecars
    ordered: bool = False  # it needs dc:subject as an rdf:Seq
    raw_sidecars_only: bool = False


PROGRAMS: dict[ProgramName, Program] = {
    "lightroom": Program(
        "Lightroom Classic",
        "photo.xmp",
        (FLAT, "lr:hierarchicalSubject"),
        "select the photos and choose Metadata > Read Metadata From Files. That replaces any "
        "changes that Lightroom had not saved to the files",
        raw_sidecars_only=True,
    ),
    "digikam": Program(
        "digiKam",
        "photo.jpg.xmp",
        FIELDS,
        "choose Album > Reread Metadata From Files. The files' stars then replace any that were "
        "set only in digiKam",
        "turn on Settings > Configure digiKam > Metadata > Sidecars > Read from sidecar files",
    ),
    "darktable": Program(
        "darktable",
        "photo.jpg.xmp",
        (FLAT, "lr:hierarchicalSubject"),
        "import the folder again before you edit anything, or it overwrites the keywords. Or turn "
        "on preferences > storage > look for updated XMP files on startup, restart it, and keep "
        "the XMP edit of all",
    ),
    "immich": Program(
        "Immich",
        None,
        FIELDS,
        "turn on Account Settings > Features > Tags, and run the Extract Metadata job for all",
        "run Discover and then Sync in Administration > Jobs > Sidecar Metadata",
    ),
    "photoprism": Program(
        "PhotoPrism",
        None,
        (FLAT,),
        "choose Library > Index, with Complete Rescan",
        ordered=True,
    ),
}


def program_named(name: str) -> Program:
    for known, program in PROGRAMS.items():
        if known == name.lower():
            return program
    raise unknown("catalogue", name, PROGRAMS)


def advice(program: Program, only_in_sidecars: Sequence[str], embedding: bool) -> str:
    """What the user has to do next. `only_in_sidecars` are names of photos."""
    first = f"{program.sidecar_steps}. Then " if only_in_sidecars and program.sidecar_steps else ""
    text = f"In {program.title}, {first}{program.steps}."
    unseen = sum(not is_raw(name) or name.lower().endswith(".dng") for name in only_in_sidecars)
    if program.raw_sidecars_only and unseen:
        remedy = "they can't be embedded" if embedding else "add --embed to reach them"
        text += (
            " It reads only the sidecars of camera raw files, so it will not show the keywords "
            f"of {counted(unseen, 'photo')}; {remedy}."
        )
    return text
