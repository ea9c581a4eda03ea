"""Labelled sets: class folders or label files, with or without train, val and test."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from eventrec.errors import EventrecError, listed
from eventrec.photos.decode import BrokenPhoto, decode
from eventrec.photos.disputed import without_disputed
from eventrec.photos.find import LeftOut, entries, must_exist, no_photos, walk
from eventrec.photos.label_file import FILE_SUFFIXES, SPLITS, Entry, read_labels
from eventrec.photos.label_table import Data, LabelTable, as_labelled
from eventrec.table_reader import refuse_workbook
from eventrec.terminal import log
from eventrec.words.lists import class_name
from eventrec.words.names import Names
from eventrec.words.spelling import is_slip


@dataclass
class LabelledSet:
    """`train` holds everything when there are no splits. Only `test` may lack labels."""

    train: list[Entry]
    val: list[Entry]
    test: list[Entry]
    empty: list[str]  # classes whose training folder has nothing in it

    def named(self, asked: Names) -> Names:
        """What the user said of the classes, in this set's spellings."""
        trained = {str(entry.label) for entry in self.train}
        others = {entry.label for entry in self.val + self.test if entry.label}
        names = asked.among(trained | others - set(self.empty), self.empty)
        if names.background in {*trained, *names.described}:
            return names
        return replace(names, background=None)  # only scored photos have it, and count as none

    def held_out(self) -> tuple[str, list[Entry]] | None:
        """The split to score on, by name."""
        splits = (("test", [entry for entry in self.test if entry.label]), ("val", self.val))
        return next(((name, photos) for name, photos in splits if photos), None)


def read_set(given: Data, left_out: LeftOut, *, for_training: bool = True) -> LabelledSet:
    """`for_training` leaves out the training photos that have two labels."""
    data = as_labelled(given)
    found = read_entries(data, left_out)
    test = [entry for entry in found if entry.split == "test"]
    labelled = [entry for entry in found if entry.split != "test" and entry.label]
    left_out.unlabelled += len(found) - len(test) - len(labelled)
    if not labelled and not test:
        raise EventrecError(
            f"No photo in {data} has a label; put each event's photos in a folder of its name, "
            "or give a CSV file with the columns path and label."
        )
    train = [entry for entry in labelled if entry.split != "val"]
    # Only from training: to drop scored photos would change the user's benchmark.
    if for_training and train and not (train := without_disputed(train, left_out)):
        raise EventrecError(f"Every photo in {data} has two labels; keep each in one class.")
    val = [entry for entry in labelled if entry.split == "val"]
    empty = _empty_classes(data, train, left_out) if isinstance(data, Path) else []
    return LabelledSet(train, val, test, empty)


def _empty_classes(data: Path, train: Sequence[Entry], left_out: LeftOut) -> list[str]:
    """The empty folders beside the class folders of the training photos."""
    if not (train and data.is_dir() and train[0].path.is_relative_to(data)):
        return []
    folders = train[0].path.relative_to(data).parts[: 2 if train[0].split else 1]
    if class_name(folders[-1]) != train[0].label:  # the labels come from a file
        return []
    beside = entries(data.joinpath(*folders[:-1]))
    passed_over = left_out.foreign | left_out.repeated
    readable = (Path(e) for e in beside if os.path.isdir(e) and Path(e) not in left_out.skipped)
    empty = (
        folder.name
        for folder in readable
        if folder not in passed_over and all(Path(e) in passed_over for e in entries(folder))
    )
    return [class_name(name) for name in empty if name.lower() not in SPLITS]


def read_entries(data: Path | LabelTable, left_out: LeftOut) -> list[Entry]:
    """Every photo of a folder, label file or table, with its label and split where it has them."""
    if isinstance(data, LabelTable):
        return data.entries
    must_exist(data)
    refuse_workbook(data)
    if data.is_dir():
        found = folder_entries(data, walk(data, left_out), left_out)
    elif data.suffix.lower() in FILE_SUFFIXES:
        found = read_labels(data, left_out)
    else:
        raise EventrecError(
            f"{data} is not a labelled set; give a folder of class folders, or a label file "
            f"({listed(FILE_SUFFIXES)})."
        )
    if not found:
        raise no_photos(data, left_out)
    return found


def folder_entries(
    data: Path, paths: Iterable[Path], left_out: LeftOut, *, warn: bool = True
) -> list[Entry]:
    """The labels and splits that a folder's layout gives to its photos, `paths`."""
    photos = [(path, path.relative_to(data).parts) for path in paths]
    tops = {parts[0] for _, parts in photos if len(parts) > 1}
    nested = {parts[0] for _, parts in photos if len(parts) > 2}
    splits = {top: SPLITS[top.lower()] for top in tops if top.lower() in SPLITS}
    others = tops - set(splits)

    # train.csv and its like say more than folders do, unless train/ has class folders.
    files = {
        path: SPLITS[path.stem.lower()]
        for path in (data / entry.name for entry in entries(data))
        if path.suffix.lower() in FILE_SUFFIXES and path.stem.lower() in SPLITS
    }
    train_folder = next((top for top in splits if splits[top] == "train"), None)
    if "train" in files.values() and train_folder not in nested:
        return _read_split_files(files, left_out) + [
            Entry(path, None, "test")
            for path, parts in photos
            if splits.get(parts[0]) == "test" and "test" not in files.values()
        ]

    # Beside other folders, a lone "train" or "test" can be a class like them.
    if others and train_folder in nested and len(splits) == 1:
        raise EventrecError(
            f"In {data}, '{train_folder}' could be a class or the training split, beside "
            f"{listed(sorted(others))}; pass {data / str(train_folder)} itself, or rename it."
        )
    if others and not (train_folder in nested and len(splits) > 1):
        splits = {}
    elif others and warn:
        log.warning("Leaving out %s in %s: not train, val or test.", listed(sorted(others)), data)
    found = []
    for path, parts in photos:
        split = splits.get(parts[0])
        folders = parts[1:-1] if split else parts[:-1]
        if splits and not split:  # beside the splits, so it has no label
            folders = ()
        found.append(Entry(path, class_name(folders[0]) if folders else None, split))
    return found


def _read_split_files(files: dict[Path, str], left_out: LeftOut) -> list[Entry]:
    if len(set(files.values())) < len(files):
        raise EventrecError(f"Two of {listed(map(str, files))} list the same split; remove one.")
    for file in files:
        left_out.unsupported -= Counter([file.suffix.lower()])
    return [
        Entry(entry.path, entry.label, split)
        for file, split in files.items()
        for entry in read_labels(file, left_out)
    ]


def training_classes(train: Sequence[Entry], left_out: LeftOut, names: Names) -> list[str]:
    """The classes that have a readable photo, or that the user named."""
    named = names.described
    by_class: dict[str, list[Path]] = defaultdict(list, {name: [] for name in named})
    for entry in train:
        by_class[str(entry.label)].append(entry.path)
    spellings: dict[str, str] = {}
    for name in sorted(by_class):
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            raise EventrecError(
                f"The classes '{other}' and '{name}' differ only in case; spell them alike, "
                "or rename one."
            )
    classes = [
        name
        for name, paths in sorted(by_class.items())
        if name in named or any(can_be_read(path, left_out) for path in paths)
    ]
    check_has_events(classes, names)
    return classes


def check_has_events(classes: Sequence[str], names: Names) -> None:
    if not classes:
        raise EventrecError("None of the training photos can be read.")
    if list(classes) == [names.background]:
        raise EventrecError(
            f"The only class is '{names.background}', which stands for none; add an event."
        )


def numbered(labels: Sequence[str]) -> tuple[list[str], list[int]]:
    """The classes in order, and each label's place among them."""
    numbers = {name: number for number, name in enumerate(sorted(set(labels)))}
    return list(numbers), [numbers[label] for label in labels]


def can_be_read(path: Path, left_out: LeftOut) -> bool:
    if path not in left_out.read and path not in left_out.skipped:
        try:
            decode(path, 64)
            left_out.read.add(path)
        except BrokenPhoto as error:
            left_out.skip(path, str(error))
    return path in left_out.read


def check_scored(photos: Sequence[Entry], classes: Sequence[str], split: str) -> None:
    """Scored photos of a class that the model lacks count as none, unless its name is a slip."""
    scored = {entry.label for entry in photos if entry.label}
    for name in sorted(scored - set(classes)):
        for known in classes:
            if is_slip(name, known, both_in_use=known in scored):
                raise EventrecError(
                    f"The {split} photos of '{name}' have no class in training; did you mean "
                    f"'{known}'? If they show another event, give it a more different name."
                )
    if not scored & set(classes):
        raise EventrecError(
            f"The {split} photos show {listed(sorted(scored))}, and the model's classes are "
            f"{listed(classes)}; score it on photos of at least one of those."
        )
