"""Which of a set's labelled photos a model is fitted on."""

from eventrec.errors import UsageError
from eventrec.photos.find import LeftOut
from eventrec.photos.label_file import Entry
from eventrec.photos.labelled import can_be_read
from eventrec.photos.split import few_shots
from eventrec.words.names import Names

MAX_SEED = 2**31 - 1


def choose_training(
    train: list[Entry], shots: int | None, seed: int, left_out: LeftOut
) -> list[Entry]:
    check_seed(seed)
    if shots is not None and shots < 1:
        raise UsageError("The number of shots must be at least 1.")
    return (
        few_shots(train, shots, seed, lambda path: can_be_read(path, left_out)) if shots else train
    )


def with_val(train: list[Entry], val: list[Entry], names: Names) -> list[Entry]:
    """For a refit. Val photos of other classes counted as none, so they don't add classes."""
    classes = {entry.label for entry in train} | set(names.described)
    return train + [entry for entry in val if entry.label in classes]


def check_seed(seed: int) -> None:
    if not 0 <= seed <= MAX_SEED:
        raise UsageError(f"The seed must be from 0 to {MAX_SEED}.")
