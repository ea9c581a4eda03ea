"""What is known of the classes apart from their photos, and the texts that stand for each."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

from eventrec.errors import unknown
from eventrec.words.lists import Described, class_name, plain_punctuation

PROMPTS = ("{}", "a photo of {}.", "a photo of a {} event.", "people at a {}.")
BACKGROUND = "Non-Class"  # as in ChaLearn's data

_DATE = r"\d{4}[._-]?(?:0[1-9]|1[0-2])(?:[._-]?\d\d(?:[._ -]\d{6})?)?|\d\d?[._-]\d\d?[._-]\d{4}"
# One number or date, so that "01_100_metres" keeps its second number.
_NUMBER = re.compile(rf"(?:{_DATE}|\d++(?:\.\d+)*+)[\s._)-]+(?=.*[^\W\d_])")
# These order folders whatever the other names are: "01_", "01 ", "3--", "2024-06-01 ".
_ALWAYS_ORDER = re.compile(rf"0\d+[_-]|0\d\D|\d+--|(?:{_DATE})[\s_]")
# These do if every name has a number: "007 ", "3. ", "3 - ".
_WRITTEN_AS_ORDER = re.compile(rf"0\d|{_DATE}|\d+(--|[.)]\D| +- )")
_MEASURE = re.compile(
    r"(?!0\d\D)\d+(?:[., ]\d+)?[ _-]?"
    r"(?:k?m|k|kg|(?:kilo)?met(?:re|er)s?|miles?|yards?|hours|days|years|a[ _-]side)(?![^\W_])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Names:
    described: Described = field(default_factory=dict)  # which may have no photos
    background: str | None = None  # the class of photos that show none of the events
    photos_optional: bool = False  # whether a name is enough to make a class

    def among(self, folders: Collection[str], empty: Collection[str] = ()) -> Self:
        """With the user's spellings changed to the data's, and its empty class folders added."""
        classes = [*folders, *empty] if self.photos_optional else list(folders)
        described: Described = {name: [] for name in classes if name not in folders}
        spelt = _spellings(classes)
        for name, descriptions in self.described.items():
            described.setdefault(spelt.get(name) or spelt.get(name_key(name), name), []).extend(
                descriptions
            )
        spelt, asked = _spellings([*classes, *described]), class_name(self.background or BACKGROUND)
        background = spelt.get(asked) or spelt.get(name_key(asked))
        if self.background and not background:
            raise unknown("class for --background", asked, [*classes, *described])
        return replace(self, described=described, background=background)

    def texts(
        self, classes: Sequence[str], prompts: Sequence[str] | None = None
    ) -> list[list[str]]:
        """For each class, its descriptions, or else its name in each prompt."""
        return [
            self.described.get(name)
            or [prompt.replace("{}", words) for prompt in prompts or PROMPTS]
            for name, words in zip(classes, as_words(classes), strict=True)
        ]


def as_words(names: Sequence[str]) -> list[str]:
    """`0--Parade`, `Ice_Skating` and `IceSkating` as words.

    A number in front is dropped when it only orders the folders, and kept in `100 metres`.
    """
    bare = [_spaced(name) or name for name in _without_ordering_numbers(names)]
    counts = Counter(bare)
    # A number that alone tells two classes apart is part of their names.
    return [
        words if counts[words] == 1 else _spaced(name) or name
        for words, name in zip(bare, names, strict=True)
    ]


def _spaced(name: str) -> str:
    return class_name(re.sub(r"_+|--+|(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name)).lower()


def _without_ordering_numbers(names: Sequence[str]) -> list[str]:
    all_ordered = _numbers_only_order(names)
    # Beside "09_gala", "10_picnic" is in the same series, but "4_de_Julio" is not.
    widths = {len(_first_number(name)) for name in names if re.match(r"0\d+[_-]|0\d\D", name)}

    def bare(name: str) -> str:
        number = _NUMBER.match(name)
        if not number or _MEASURE.match(name):
            return name
        in_series = len(_first_number(name)) in widths if widths else all_ordered
        marked = _ALWAYS_ORDER.match(name) or (all_ordered and _WRITTEN_AS_ORDER.match(name))
        return name[number.end() :] if in_series or marked else name

    return [bare(name) for name in names]


def _first_number(name: str) -> str:
    return re.split(r"\D", name)[0][:9]


def _numbers_only_order(names: Sequence[str]) -> bool:
    """Whether every event has a number in front, and they count up or are written as an order."""
    events = [name for name in names if name_key(name) != name_key(BACKGROUND)]
    if not all(map(_NUMBER.match, events)):
        return False
    if any(map(_WRITTEN_AS_ORDER.match, events)):
        return True
    numbers = sorted(int(_first_number(name)) for name in events)
    return len(numbers) > 2 and numbers[0] <= 1 and numbers[-1] - numbers[0] == len(numbers) - 1


def _spellings(classes: Sequence[str]) -> dict[str, str]:
    keys = zip(map(name_key, as_words(classes)), classes, strict=True)
    return (
        dict(keys) | {name_key(name): name for name in classes} | {name: name for name in classes}
    )


@lru_cache(maxsize=2**14)
def name_key(name: str) -> str:
    """The same for spellings that differ only in case, width, spaces, underscores and hyphens."""
    plain = plain_punctuation(unicodedata.normalize("NFKC", name))
    return re.sub(r"[\s_-]", "", plain).casefold()
