"""The three fields that catalogues read keywords from, and a keyword's spelling in each."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from eventrec.terminal import printable

if TYPE_CHECKING:  # --help needs the fields, and shouldn't wait for lxml
    from eventrec.photos.metadata.xmp import Packet

FLAT = "dc:subject"
# Each field's separator of levels, and the full-width character that replaces it inside a name.
_SEPARATORS = {"lr:hierarchicalSubject": ("|", "\uff5c"), "digiKam:TagsList": ("/", "\uff0f")}
FIELDS = (FLAT, *_SEPARATORS)

Keyword = tuple[str, ...]  # its levels, from the top


def spell(keyword: Keyword, field: str) -> str:
    names = [printable(name).strip() for name in keyword]  # XML has no control characters
    if field == FLAT:
        return names[-1]
    separator, look_alike = _SEPARATORS[field]
    return separator.join(name.replace(separator, look_alike) for name in names)


def levels(value: str, field: str) -> Keyword:
    """The reverse of `spell`."""
    if field == FLAT:
        return (value,)
    separator, look_alike = _SEPARATORS[field]
    return tuple(name.replace(look_alike, separator) for name in value.split(separator))


def keywords_in(packets: Sequence[Packet], flat: Iterable[str]) -> list[Keyword]:
    """The keywords in all fields of the packets and in `flat`, each once."""
    values = {field: [v for packet in packets for v in packet.values(field)] for field in FIELDS}
    values[FLAT] += flat
    return keywords_among(values)


def keywords_among(values: Mapping[str, Sequence[str]]) -> list[Keyword]:
    """From each field's values."""
    return merged(levels(value, field) for field in (*_SEPARATORS, FLAT) for value in values[field])


def merged(keywords: Iterable[Keyword]) -> list[Keyword]:
    """Each once. Catalogues repeat a nested keyword's levels as flat ones; those are left out."""
    unique = list(dict.fromkeys(keywords))
    nested = {name for keyword in unique if len(keyword) > 1 for name in keyword}
    return [keyword for keyword in unique if len(keyword) > 1 or keyword[0] not in nested]
