"""Reads and edits the properties in an XMP packet, and leaves the rest of it unchanged."""

import codecs
import copy
from collections.abc import Iterable
from functools import cache
from typing import Self

from lxml import etree

from eventrec.errors import reason

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpMM": "http://ns.adobe.com/xap/1.0/mm/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "darktable": "http://darktable.sf.net/",
    "acdsee": "http://ns.acdsee.com/iptc/1.0/",
    "eventrec": "urn:eventrec:xmp/1.0/",
}
_ORDERED = ("digiKam:TagsList",)
_BLANK = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="eventrec">
<rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}">
</rdf:RDF>
</x:xmpmeta><?xpacket end="w"?>""".encode()

_XML = "{http://www.w3.org/XML/1998/namespace}"
_RDF = f"{{{NAMESPACES['rdf']}}}"
_ABOUT, _ITEM, _BAG, _SEQ = (_RDF + name for name in ("about", "li", "Bag", "Seq"))

Element = etree._Element
Properties = dict[str, Element]  # by `full_name`


class BadXmp(ValueError):
    """The message is the cause."""


class Packet:
    """A field is named with its usual prefix, as in "dc:subject"."""

    def __init__(self, rdf: Element):
        self._rdf = rdf
        self._known: dict[str, list[str]] = {}  # the values of fields, until they change

    @classmethod
    def parse(cls, data: bytes = _BLANK, *, recover: bool = False) -> Self:
        """`recover` reads what it can of a damaged packet, which is then not fit to be written."""
        if not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"<\0", b"\0<")):
            data = data.strip(b"\0 \t\r\n")  # the padding that some programs leave
        try:
            parser = etree.XMLParser(resolve_entities=False, recover=recover)
            root = etree.fromstring(data.removeprefix(codecs.BOM_UTF8) or _BLANK, parser)
        except etree.XMLSyntaxError as error:
            raise BadXmp(f"not well-formed XML ({reason(error).partition(' (<')[0]})") from None
        rdf = None if root is None else next(root.iter(_RDF + "RDF"), None)
        if root is not None and root.tag == "{adobe:ns:meta/}xmpmeta" and not len(root):
            rdf = _append(root, _RDF + "RDF", {"rdf": NAMESPACES["rdf"]})
        if rdf is None:
            raise BadXmp("not XMP")
        if root.getroottree().docinfo.doctype:
            raise BadXmp("not XMP, which has no DOCTYPE")
        return cls(rdf)

    def __bytes__(self) -> bytes:
        return etree.tostring(self._rdf.getroottree(), encoding="utf-8") + b"\n"

    @property
    def made_here(self) -> bool:
        """Whether eventrec created the packet, and no other program has written it since."""
        return self._rdf.getroottree().getroot().get("{adobe:ns:meta/}xmptk") == "eventrec"

    @property
    def blank(self) -> bool:
        """Whether eventrec created the packet and it is empty."""
        return not len(self._rdf) and self.made_here

    def has(self, field: str) -> bool:
        name = full_name(field)
        return bool(self._elements(name) or self._with_attribute(name))

    def values(self, field: str) -> list[str]:
        name = full_name(field)
        if name not in self._known:
            self._known[name] = self._read(name)
        return self._known[name].copy()

    def add(self, field: str, value: str) -> None:
        _append(self._list(field), _ITEM).text = value
        self._known.pop(full_name(field), None)

    def remove(self, field: str, value: str) -> None:
        """Remove the last item with this value, if there is one."""
        elements = self._elements(full_name(field))
        items = [item for each in elements for item in each.iter(_ITEM) if _text(item) == value]
        if items:
            _detach(items[-1])
            self._known.pop(full_name(field), None)

    def make_ordered(self, field: str) -> bool:
        """Turn the field's rdf:Bag into an rdf:Seq. Returns whether it was one."""
        bags = [bag for each in self._elements(full_name(field)) for bag in each.iter(_BAG)]
        for bag in bags:
            bag.tag = _SEQ
        return bool(bags)

    def drop(self, field: str) -> None:
        """Remove the field, and its rdf:Description if that is left empty."""
        name = full_name(field)
        self._known.pop(name, None)
        descriptions = self._with_attribute(name)
        for description in descriptions:
            del description.attrib[name]
        for description in dict.fromkeys([*descriptions, *map(_detach, self._elements(name))]):
            if not len(description) and set(description.keys()) <= {_ABOUT}:
                _detach(description)

    def properties(self) -> Properties:
        """Each as an element, though a simple one may be written as an attribute."""
        found = {}
        for description in self._rdf.iterchildren("*"):
            for name, value in description.items():
                if name.startswith("{") and not name.startswith((_RDF, _XML)):
                    used = {p: n for p, n in description.nsmap.items() if f"{{{n}}}" in name}
                    found[name] = etree.Element(name, nsmap=used)
                    found[name].text = value
            for element in description.iterchildren("*"):
                if (tag := str(element.tag)).startswith("{"):
                    found[tag] = element
        return found

    def put(self, properties: Iterable[Element]) -> None:
        """Add copies of properties that the packet doesn't have."""
        copies = list(map(copy.deepcopy, properties))
        for element in copies:
            element.tail = "\n"
        if copies:
            self._new_description({}).extend(copies)
            self._known.clear()

    def _read(self, name: str) -> list[str]:
        values: list[str] = []
        for element in self._elements(name):
            if len(element):
                values += map(_text, element.iter(_ITEM))
            elif text := _text(element):
                values.append(text)
        return values + [each.get(name, "") for each in self._with_attribute(name)]

    def _list(self, field: str) -> Element:
        """The field's list. One is made if the field is absent, empty or a single text."""
        name = full_name(field)
        elements = self._elements(name)
        for element in elements:
            for items in element.iterchildren(_BAG, _SEQ):
                return items
        if any(len(element) for element in elements):
            raise BadXmp(f"its {field} is not a list")
        values = []
        if elements or self._with_attribute(name):
            values = self.values(field)
            self.drop(field)
        element = _append(self._new_description(_namespace(field)), name)
        items = _append(element, _SEQ if field in _ORDERED else _BAG)
        for value in filter(None, values):
            _append(items, _ITEM).text = value
        return items

    def _new_description(self, namespaces: dict[str, str]) -> Element:
        """A new one, so that the namespaces of the others don't change."""
        others = self._with_attribute(_ABOUT)  # all descriptions must have the same
        description = _append(self._rdf, _RDF + "Description", namespaces)
        description.set(_ABOUT, others[0].get(_ABOUT, "") if others else "")
        return description

    def _elements(self, name: str) -> list[Element]:
        rdf = self._rdf
        return [each for each in rdf.iter(name) if _parent(each).getparent() is rdf]

    def _with_attribute(self, name: str) -> list[Element]:
        return [each for each in self._rdf if each.get(name) is not None]


@cache
def full_name(field: str) -> str:
    """As lxml has it, with the namespace in braces. A full name stays as it is."""
    prefix, _, name = field.partition(":")
    return field if field.startswith("{") else f"{{{NAMESPACES[prefix]}}}{name}"


def new_property(field: str, kind: str, values: list[str]) -> Element:
    """`kind` is "Text", or that of a list: "Bag", "Seq", or "Alt" for languages."""
    element = etree.Element(full_name(field), nsmap=_namespace(field) | _namespace("rdf:"))
    if kind == "Text":
        element.text = values[0]
        return element
    items = _append(element, _RDF + kind)
    for value in values[:1] if kind == "Alt" else values:
        _append(items, _ITEM).text = value
    if kind == "Alt":
        items[0].set(_XML + "lang", "x-default")
    return element


def texts_in(element: Element) -> list[str]:
    """A property's values, sorted. They stay the same whichever way a program writes it."""
    texts = [text.strip() for text in element.itertext()]
    for part in element.iter("*"):
        names = (name for name in part.keys() if not name.startswith((_RDF, _XML)))  # noqa: SIM118
        texts += (part.get(name, "").strip() for name in (*names, _RDF + "resource"))
    return sorted(filter(None, texts))


def _namespace(field: str) -> dict[str, str]:
    prefix = field.partition(":")[0]
    return {prefix: NAMESPACES[prefix]}


def _text(element: Element) -> str:
    return ("".join(element.itertext()) if len(element) else element.text or "").strip()


def _append(parent: Element, name: str, namespaces: dict[str, str] | None = None) -> Element:
    child = etree.SubElement(parent, name, nsmap=namespaces)
    child.tail = "\n"
    return child


def _parent(element: Element) -> Element:
    parent = element.getparent()
    assert parent is not None
    return parent


def _detach(element: Element) -> Element:
    """Remove the element from its parent, and return the parent."""
    parent = _parent(element)
    parent.remove(element)
    return parent
