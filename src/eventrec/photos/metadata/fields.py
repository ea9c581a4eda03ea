"""The three fields that catalogues read keywords from, and a keyword's spelling in each."""

from collections.abc import Iterable, Sequence

from eventrec.photos.metadata.xmp import Packet
from eventrec.terminal import printable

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
    """The keywords in all fields of the packets and in `flat`, each once.

    Catalogues repeat a nested keyword's levels as flat keywords; those repeats are left out.
    """
    nested = [
        levels(value, field)
        for field in _SEPARATORS
        for packet in packets
        for value in packet.values(field)
    ]
    in_nested = {name for keyword in nested for name in keyword}
    names = [*(name for packet in packets for name in packet.values(FLAT)), *flat]
    return list(dict.fromkeys(nested + [(name,) for name in names if name not in in_nested]))
