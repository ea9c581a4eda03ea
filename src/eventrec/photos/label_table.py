"""Labelled photos that a program holds: a table, or paths with their labels."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eventrec.errors import EventrecError, UsageError, listed
from eventrec.files import StrPath
from eventrec.photos.label_file import LABEL_HEADINGS, Entry, LabelRow, distinct_entries, heading
from eventrec.words.lists import class_name

# A folder or label file; or a table, records, (path, label) pairs or a dict from path to label.
Data = StrPath | Mapping[Any, Any] | Iterable[Any]
Columns = dict[str, list[Any]]


@dataclass(frozen=True)
class LabelTable:
    entries: list[Entry]

    def __str__(self) -> str:
        return "the table"


def as_labelled(data: Data) -> Path | LabelTable:
    if isinstance(data, str | os.PathLike):
        return Path(data)
    entries = distinct_entries(_rows(_columns(data)), "The table", "row")
    if entries and not any(os.path.exists(entry.path) for entry in entries):
        raise EventrecError(
            f"None of the photos in the table exists (the first is {entries[0].path}); "
            "paths must be absolute or start from the current folder."
        )
    return LabelTable(entries)


def title_of(data: Data) -> str:
    """For the start of a message."""
    return str(data) if isinstance(data, str | os.PathLike) else "The table"


def with_own_labels(data: Data, labels: Any) -> tuple[Data, Any]:
    """Where `data` is only paths, `labels` has one for each. Gives both, with those moved over."""
    if isinstance(data, str | os.PathLike | Mapping) or hasattr(data, "columns"):
        return data, labels
    rows = list(data)
    if not (rows and all(isinstance(row, str | os.PathLike) for row in rows)):
        return rows, labels
    is_list = isinstance(labels, Iterable) and not isinstance(labels, str | Mapping)
    own = list(labels) if is_list else []
    if len(own) != len(rows):
        raise UsageError(
            f"There are {len(rows):,} paths and {len(own):,} labels; give one for each path, as in "
            "fit(paths, labels=labels)."
        )
    return {"path": rows, "label": own}, None


def path_column(table: Any) -> list[Any]:
    return _paths(_columns(table))


def _columns(data: Any) -> Columns:
    if hasattr(data, "columns"):
        return {heading(str(name)): list(data[name]) for name in data.columns}
    if isinstance(data, Mapping):
        if not any(_is_column(value) for value in data.values()):
            return {"path": list(data), "label": list(data.values())}
        return {heading(str(name)): list(values) for name, values in data.items()}
    rows = list(data)
    if rows and all(isinstance(row, Mapping) for row in rows):
        names = dict.fromkeys(name for row in rows for name in row)
        return {heading(str(name)): [row.get(name) for row in rows] for name in names}
    if not all(_is_column(row) and len(row) == 2 for row in rows):
        raise UsageError("Give a table with the columns path and label, or (path, label) pairs.")
    return {"path": [path for path, _ in rows], "label": [label for _, label in rows]}


def _is_column(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _paths(columns: Columns) -> list[Any]:
    names = ["path"] if "path" in columns else [name for name in columns if "path" in name]
    if len(names) != 1:
        raise UsageError(f"The table has the columns {listed(columns)}; name one of them 'path'.")
    return columns[names[0]]


def _rows(columns: Columns) -> Iterator[LabelRow]:
    paths = _paths(columns)
    labels = next((columns[name] for name in LABEL_HEADINGS if name in columns), None)
    if labels is None:
        raise UsageError(f"The table has the columns {listed(columns)}; name one of them 'label'.")
    splits = columns.get("split", [None] * len(paths))
    if not len(paths) == len(labels) == len(splits):
        raise UsageError("The table's columns have different lengths.")
    for number, (path, label, split) in enumerate(zip(paths, labels, splits, strict=True)):
        if not isinstance(path, str | os.PathLike):
            kind = type(path).__name__
            raise UsageError(f"The table, row {number}: a photo to fit on is a path, not {kind}.")
        yield LabelRow(number, Path(path), _text(label), True, {"split": _text(split)})


def _text(cell: Any) -> str:
    """Empty for a missing value. pandas turns a column of integers that has one into floats."""
    if not isinstance(cell, str) and str(cell) in ("None", "nan", "<NA>"):
        return ""
    return class_name(str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell))
