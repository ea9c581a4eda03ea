"""Reading labels from a CSV file or a list of `path label` lines."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from eventrec.errors import EventrecError, listed
from eventrec.photos.find import SUFFIXES, LeftOut, is_photo
from eventrec.table_reader import Row, parse_csv, read_without_comments, separator_next_to
from eventrec.words.lists import class_name, plain_punctuation

FILE_SUFFIXES = (".csv", ".tsv", ".txt", ".lst")
SPLITS = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
LABEL_HEADINGS = ("label", "class", "event", "category")  # the earlier wins
OTHER_HEADINGS = ("split", "checked", "not", "eventrec_id", "event_descriptions")
_CHECKED = dict.fromkeys(("", "yes", "y", "true", "1", "x"), True)
_CHECKED |= dict.fromkeys(("no", "n", "false", "0"), False)
_FORMULA_ERROR = re.compile(r"#(N/A|NV|[A-Z/0]+[!?])")  # such as #N/A and #REF!
_ENDING = "|".join(re.escape(suffix) for suffix in SUFFIXES)
# A photo's suffix ends the path, so both the path and the label may hold spaces.
_LIST_LINE = re.compile(rf"(.+?(?:{_ENDING})\"?)(?:\s+(.*))?", re.IGNORECASE)
_HAS_SUFFIX = re.compile(r"\S\.([A-Za-z][A-Za-z0-9]{1,3})$")
_ESCAPE = re.compile(r"\\(u[0-9a-f]{4}|x[0-9a-f]{2}|[nrt])")
_PHOTO = re.compile(_ENDING, re.IGNORECASE)


@dataclass(frozen=True)
class Entry:
    path: Path
    label: str | None
    split: str | None = None


class LabelRow(NamedTuple):
    """A row that names a photo. An empty text stands for a cell that is blank or absent."""

    line: int
    path: Path
    label: str
    checked: bool  # false for a model's guess, which is never taken as a label
    others: dict[str, str]  # by heading, for each of OTHER_HEADINGS that the file has


def read_labels(file: Path, left_out: LeftOut) -> list[Entry]:
    """The file's photos, each once. Relative paths start from the file's folder."""
    entries = distinct_entries(label_rows(file, left_out), str(file), "line")
    if entries and not any(os.path.exists(entry.path) for entry in entries):
        raise none_exists(file, entries[0].path)
    return entries


def distinct_entries(rows: Iterable[LabelRow], source: str, unit: str) -> list[Entry]:
    """Each photo once. `source` and `unit`, such as "line", are for messages."""
    entries: dict[Path, tuple[int, Entry]] = {}
    for line, path, label, checked, others in rows:
        split = others.get("split", "")
        if split and split.lower() not in SPLITS:
            raise EventrecError(
                f"{source}, {unit} {line}: the split '{split}' isn't train, val or test."
            )
        if not checked:
            continue
        entry = Entry(path, label or None, SPLITS.get(split.lower()))
        first_line, first = entries.setdefault(entry.path, (line, entry))
        if first != entry:
            raise EventrecError(
                f"{source} lists {path} on {unit}s {first_line} and {line} with different "
                "labels or splits; keep one of them."
            )
    return [entry for _, entry in entries.values()]


def none_exists(file: Path, first: Path) -> EventrecError:
    return EventrecError(
        f"None of the photos in {file} exists (the first is {first}); "
        "paths must be absolute or start from that file's folder."
    )


def label_rows(file: Path, left_out: LeftOut) -> Iterator[LabelRow]:
    rows = [(line, [_text(cell) for cell in cells]) for line, cells in _rows(file)]
    start = next((n for n, (_, cells) in enumerate(rows) if any(map(is_photo, cells))), None)
    if start is None:
        return
    # Above the first row that names a photo are titles and headings.
    above = [cells for _, cells in rows[:start]]
    path, label, other_columns = _columns(file, above, [cells for _, cells in rows[start:]])
    heading_count = max(map(len, above), default=0)
    folder = file.parent
    if any({"path", "label", "score"} <= set(map(heading, cells)) for cells in above):
        names = [cells[path] for _, cells in rows if path < len(cells) and is_photo(cells[path])]
        folder = _start_of_predictions(file, names)
    spellings: dict[str, str] = {}
    for line, cells in rows:
        by_column: dict[int | None, str] = dict(enumerate(cells))
        name, event = by_column.get(path, ""), by_column.get(label, "")
        if label == heading_count - 1 and any(cells[heading_count:]):
            raise EventrecError(
                f"{file}, line {line} has more cells than the headings; "
                "if its label holds the separator, put it in quotation marks."
            )
        suffix = _HAS_SUFFIX.search(name)
        if is_photo(name) and _FORMULA_ERROR.fullmatch(event):
            left_out.skip(Path(f"{file}, line {line}"), f"its label is a formula's error, {event}")
        elif is_photo(name) and "\0" not in name:
            event = class_name(event)
            event = spellings.setdefault(plain_punctuation(event), event)  # the first wins
            others = {title: by_column.get(n, "") for title, n in other_columns.items()}
            checked = _is_checked(others.get("checked", ""), f"{file}, line {line}")
            left_out.unchecked += not checked
            yield LabelRow(line, _locate(folder, name), event, checked, others)
        elif not is_photo(name) and suffix:
            left_out.unsupported[f".{suffix[1].lower()}"] += 1
        elif any(cells) and cells not in above and not cells[0].startswith(("#", "```")):
            left_out.skip(Path(f"{file}, line {line}"), "it names no photo")


def _start_of_predictions(file: Path, names: list[str]) -> Path:
    """The folder that the relative paths in a file of `predict` start from.

    They start where `predict` ran: at the file's folder, the current one, or one above the file.
    One folder holds for all rows, so that two sets of photos are never mixed.
    """
    relative = [name for name in names if not os.path.isabs(name)]
    folders = (file.parent, Path(), *Path(os.path.abspath(file)).parents[1:])
    fitting: dict[str, Path] = {}
    for folder in folders:
        if any(os.path.exists(_locate(folder, name)) for name in relative):
            fitting.setdefault(os.path.realpath(folder), folder)
    first, *others = fitting.values() or [file.parent]
    if others and not file.parent.samefile("."):
        raise EventrecError(
            f"The paths in {file} fit both {first.absolute()} and {others[0].absolute()}; "
            "move it to the folder in which `predict` ran, and run this there."
        )
    return first


def _is_checked(cell: str, where: str) -> bool:
    if cell.casefold() not in _CHECKED:
        raise EventrecError(f"{where}: '{cell}' under 'checked' is unclear; write yes or no.")
    return _CHECKED[cell.casefold()]


def _rows(file: Path) -> Iterator[Row]:
    """The first line that names a photo shows whether the file is a table or a list."""
    text = read_without_comments(file)
    lines = text.split("\n")
    sample = next((line for line in lines if _PHOTO.search(line)), "")
    separator = separator_next_to(_ENDING, sample)
    if not separator or (file.suffix.lower() != ".csv" and _is_list_line(sample)):
        for number, line in enumerate(lines, 1):
            yield Row(number, _split_list_line(line.strip()))
        return
    for row in parse_csv(file, text, separator, strict=False):
        # A note may span lines, but a cell that does so and names a photo has swallowed rows.
        if any("\n" in cell and _PHOTO.search(cell) for cell in row.cells):
            raise EventrecError(f"{file}, line {row.line}: a quotation mark above is never closed.")
        yield row


def _split_list_line(line: str) -> list[str]:
    """The path and the label of a `path label` line."""
    match = _LIST_LINE.fullmatch(line)
    cells = match.groups("") if match else line.split(maxsplit=1)
    return [cell.strip('"') for cell in cells]


def _is_list_line(line: str) -> bool:
    """Whether only white space follows the path, as in "a, b.jpg Parade" but not "a.jpg,Parade"."""
    match = _LIST_LINE.fullmatch(line.strip())
    return bool(match and match[2] and "\t" not in match[2] and match[2][0] not in ",;|")


def _text(cell: str) -> str:
    """The cell without spaces around it, or the apostrophe that marks "=1+1" as not a formula."""
    return re.sub(r"^'(?=[=+\-@])", "", cell.strip())


def heading(cell: str) -> str:
    """A heading such as "Event descriptions" or "Checked?", as eventrec writes it."""
    return re.sub(r"[\s-]+", "_", class_name(cell).casefold().rstrip(" ?:"))


def _columns(
    file: Path, above: list[list[str]], rows: list[list[str]]
) -> tuple[int, int | None, dict[str, int]]:
    """The columns of the path, the label and the others, found by their headings.

    Without a heading, the label is in the only column that is left.
    """
    photos = [number for number, cell in enumerate(rows[0]) if is_photo(cell)]
    headers = [[heading(cell) for cell in cells] for cells in reversed(above) if any(cells)]
    header = next((cells for cells in headers if set(cells) & set(LABEL_HEADINGS)), [])
    label = next((header.index(name) for name in LABEL_HEADINGS if name in header), None)
    if label is not None and header.count(header[label]) > 1:
        raise EventrecError(f"{file} has two columns headed '{header[label]}'; rename one.")
    header = header or (headers[0] if headers else [])
    known = {name: header.index(name) for name in OTHER_HEADINGS if name in header}
    headed_path = [number for number in photos if number < len(header) and "path" in header[number]]
    path = headed_path[0] if headed_path else photos[0]
    if label is None:
        named = [cells for cells in rows if any(map(is_photo, cells))]
        filled = {number for cells in named for number, cell in enumerate(cells) if cell}
        others = sorted(filled - {*photos, *known.values()})
        if len(others) > 1:
            raise EventrecError(
                f"In {file} the label could be column {listed(str(n + 1) for n in others)}; "
                "add a first row that heads one of them 'label'."
            )
        label = others[0] if others else None
    return path, label, known


def _locate(folder: Path, name: str) -> Path:
    """The file that a name means, also when another system wrote the list."""
    path = folder / name
    if os.path.exists(path):
        return path
    plain = name.replace("\\", "/")
    # What CSV can't hold, such as bytes that aren't UTF-8, eventrec writes as an escape.
    unescaped = _ESCAPE.sub(lambda match: match[0].encode().decode("unicode_escape"), name)
    spellings = (plain, *(unicodedata.normalize(form, plain) for form in ("NFC", "NFD")), unescaped)
    for spelling in spellings:
        if os.path.exists(folder / spelling):
            return folder / spelling
    return folder / plain
