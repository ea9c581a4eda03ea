"""What is known of the classes apart from their photos, and the texts that stand for each."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from eventrec.errors import unknown
from eventrec.words.lists import Described, class_name

PROMPTS = ("{}", "a photo of {}.", "a photo of a {} event.", "people at a {}.")
BACKGROUND = "Non-Class"  # as in ChaLearn's data


@dataclass(frozen=True)
class Names:
    described: Described = field(default_factory=dict)  # which may have no photos
    background: str | None = None  # the class of photos that show none of the events
    enough: bool = False  # whether a name makes a class, as it does for a classifier of text

    def among(self, folders: Collection[str], empty: Collection[str] = ()) -> Self:
        """With the user's spellings changed to the data's, and its empty class folders added."""
        classes = [*folders, *(empty if self.enough else ())]
        described: Described = {name: [] for name in classes if name not in folders}
        spelt = _spellings(classes)
        for name, descriptions in self.described.items():
            described.setdefault(spelt.get(name) or spelt.get(_key(name), name), []).extend(
                descriptions
            )
        spelt, asked = _spellings([*classes, *described]), class_name(self.background or BACKGROUND)
        background = spelt.get(asked) or spelt.get(_key(asked))
        if self.background and not background:
            raise unknown("class for --background", asked, [*classes, *described])
        return replace(self, described=described, background=background)

    def texts(self, classes: Sequence[str]) -> list[list[str]]:
        """For each class, its descriptions, or else its name in each prompt."""
        return [
            self.described.get(name) or [prompt.format(words) for prompt in PROMPTS]
            for name, words in zip(classes, readable(classes), strict=True)
        ]


def readable(names: Sequence[str]) -> list[str]:
    """`0--Parade`, `Ice_Skating` and `IceSkating` as words. A number in front is dropped when
    it only orders the folders, and kept in `4_de_Julio`.
    """
    number = r"^\d[\d._-]*[\s._)-]+(?=[^\W\d])"
    numbered = all(re.match(number, name) for name in names if _key(name) != _key(BACKGROUND))
    bare = (re.sub(number if numbered else r"^\d+--", "", name) for name in names)
    spaced = (re.sub(r"_+|--+|(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name) for name in bare)
    return [class_name(words).lower() or name for words, name in zip(spaced, names, strict=True)]


def _spellings(classes: Sequence[str]) -> dict[str, str]:
    keys = zip(map(_key, readable(classes)), classes, strict=True)
    return dict(keys) | {_key(name): name for name in classes} | {name: name for name in classes}


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()
