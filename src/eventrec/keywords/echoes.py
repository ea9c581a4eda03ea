"""Removes a keyword from the other places where catalogues repeat it when they save."""

from contextlib import suppress
from itertools import pairwise

from lxml import etree

from eventrec.photos.metadata.fields import FLAT, Keyword, levels, spell
from eventrec.photos.metadata.record import Record
from eventrec.photos.metadata.xmp import Packet, new_property

_NESTED = "lr:hierarchicalSubject"
# The lists that digiKam also fills, and the field that each is spelt like.
_LISTS = {
    "{http://ns.microsoft.com/photo/1.0/}LastKeywordXMP": "digiKam:TagsList",
    "{http://ns.microsoft.com/photo/1.0}LastKeywordXMP": "digiKam:TagsList",  # as Windows has it
    "{http://ns.iview-multimedia.com/mediapro/1.0/}CatalogSets": _NESTED,
}
_TREE = "acdsee:categories"  # XML, as text


def remove_echoes(record: Record, keyword: Keyword) -> None:
    """For a keyword that has just been taken out of the three usual fields."""
    packet = record.packet
    for field, like in _LISTS.items():
        packet.remove(field, spell(keyword, like))
    _remove_from_tree(packet, keyword)
    # darktable repeats a keyword's parents as flat keywords.
    if FLAT in record.copies:  # and so all that the user had is known
        used = {name for value in packet.values(_NESTED) for name in levels(value, _NESTED)}
        for parent in set(keyword[:-1]) - used - set(record.copies[FLAT]):
            packet.remove(FLAT, parent)


def _remove_from_tree(packet: Packet, keyword: Keyword) -> None:
    for text in packet.values(_TREE)[:1]:
        with suppress(etree.XMLSyntaxError, StopIteration):
            branch = [etree.fromstring(text, etree.XMLParser(resolve_entities=False))]
            for name in keyword:
                branch.append(next(child for child in branch[-1] if child.text == name))
            branch[-1].set("Assigned", "0")
            for parent, child in reversed(list(pairwise(branch))):
                if not len(child) and child.get("Assigned") == "0":
                    parent.remove(child)
            packet.drop(_TREE)
            if len(branch[0]):
                rest = etree.tostring(branch[0], encoding="unicode")
                packet.put([new_property(_TREE, "Text", [rest])])
