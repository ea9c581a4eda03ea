"""Which photos of a labelled set are for training, and which for scoring."""

from dataclasses import dataclass, replace
from pathlib import Path

from eventrec.errors import EventrecError
from eventrec.evaluation.copies import group_copies
from eventrec.fitting.training_photos import choose_training
from eventrec.photos.find import LeftOut
from eventrec.photos.label_file import Entry
from eventrec.photos.label_table import Data, as_labelled, title_of
from eventrec.photos.labelled import (
    check_scored,
    read_entries,
    read_set,
    training_classes,
)
from eventrec.photos.split import split
from eventrec.terminal import counted, log
from eventrec.words.names import Names


@dataclass
class Plan:
    train: list[Entry]
    classes: list[str]  # those of `train` that have a readable photo, and the named ones
    names: Names
    split: str  # the name of `scored`
    scored: list[Entry]
    val: list[Entry]  # what a refit adds
    unlabelled: list[Path]  # test photos with no label
    left_out: LeftOut
    near_duplicates: dict[Path, Path]  # scored photos, each with its copy in training

    def announce(self) -> None:
        classes = len({entry.label for entry in self.train})
        words = "Training on %s of %s; scoring on %s (%s)."
        train, scored = (counted(len(part), "photo") for part in (self.train, self.scored))
        log.info(
            words, train, "1 class" if classes == 1 else f"{classes} classes", scored, self.split
        )


def make_plan(
    data: Data,
    test: Data | None,
    shots: int | None,
    seed: int,
    cache: bool,
    asked: Names | None = None,
) -> Plan:
    """Score on `test`, else the set's test, else its val, else a seeded split."""
    left_out = LeftOut()
    photos = read_set(data, left_out)
    title = title_of(data)
    if test is not None:
        given = read_entries(as_labelled(test), left_out)
        parts = ([entry for entry in given if entry.split == name] for name in ("test", "val"))
        photos = replace(photos, test=next((part for part in parts if part), given))
    if not photos.train:
        raise EventrecError(f"{title} has no labelled training photos; add a train folder.")
    names = photos.named(asked or Names())
    held_out = photos.held_out()
    if not held_out:
        training_classes(photos.train, left_out, names)  # before the split's faults
        usable = [entry for entry in photos.train if entry.path not in left_out.skipped]
        copies = group_copies([entry.path for entry in usable], left_out, cache)
        kept, val = split(usable, copies, seed)
        photos = replace(photos, train=kept, val=val)
        held_out = ("held-out", photos.val)
        if not photos.val:
            raise EventrecError(
                f"{title} has too few different photos to hold any out for a score; "
                "give a class a second photo, or use --test."
            )
    train = choose_training(photos.train, shots, seed, left_out)
    classes = training_classes(train, left_out, names)
    check_scored(held_out[1], classes, held_out[0])
    unlabelled = [entry.path for entry in photos.test if not entry.label]
    crossing = {} if held_out[0] == "held-out" else _crossing(train, held_out[1], left_out, cache)
    return Plan(train, classes, names, *held_out, photos.val, unlabelled, left_out, crossing)


def _crossing(
    train: list[Entry], scored: list[Entry], left_out: LeftOut, cache: bool
) -> dict[Path, Path]:
    """The scored photos that have a copy in training, each with that copy."""
    paths = [entry.path for entry in train + scored]
    groups = group_copies(paths, left_out, cache)
    return {
        paths[number]: paths[first]
        for first, *others in groups
        for number in others
        if first < len(train) <= number
    }
