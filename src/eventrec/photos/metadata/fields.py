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


def keywords_in(packets: Sequence[Packet], flat: Iterable[str]) -> list[Keyword]:
    """The keywords in all fields of the packets and in `flat`, each once.

    Catalogues repeat a nested keyword's levels as flat keywords; those repeats are left out.
    """
    nested = [
        tuple(name.replace(look_alike, separator) for name in value.split(separator))
        for field, (separator, look_alike) in _SEPARATORS.items()
        for packet in packets
        for value in packet.values(field)
    ]
    levels = {name for keyword in nested for name in keyword}
    names = [*(name for packet in packets for name in packet.values(FLAT)), *flat]
    return list(dict.fromkeys(nested + [(name,) for name in names if name not in levels]))
