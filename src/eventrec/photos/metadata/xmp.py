"""Reads and edits the lists of text in an XMP packet, and leaves the rest of it unchanged."""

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
    "eventrec": "urn:eventrec:xmp/1.0/",
}
_ORDERED = ("digiKam:TagsList",)
_BLANK = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="eventrec">
<rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}">
</rdf:RDF>
</x:xmpmeta><?xpacket end="w"?>""".encode()

Element = etree._Element


class BadXmp(ValueError):
    """The message is the cause."""


class Packet:
    """A field is named with its usual prefix, as in "dc:subject"."""

    def __init__(self, rdf: Element):
        self._rdf = rdf

    @classmethod
    def parse(cls, data: bytes = _BLANK, *, recover: bool = False) -> Self:
        """`recover` reads what it can of a damaged packet, which is then not fit to be written."""
        try:
            root = etree.fromstring(data, etree.XMLParser(resolve_entities=False, recover=recover))
        except etree.XMLSyntaxError as error:
            raise BadXmp(f"not well-formed XML ({reason(error).partition(' (<')[0]})") from None
        rdf = None if root is None else next(root.iter(_tag("rdf:RDF")), None)
        if rdf is None:
            raise BadXmp("not XMP")
        if root.getroottree().docinfo.doctype:
            raise BadXmp("not XMP, which has no DOCTYPE")
        return cls(rdf)

    def __bytes__(self) -> bytes:
        return etree.tostring(self._rdf.getroottree(), encoding="utf-8") + b"\n"

    @property
    def blank(self) -> bool:
        """Whether eventrec created the packet and it is empty."""
        maker = self._rdf.getroottree().getroot().get("{adobe:ns:meta/}xmptk")
        return maker == "eventrec" and not len(self._rdf)

    def has(self, field: str) -> bool:
        return bool(self._find(f"*/{field} | */@{field}"))

    def values(self, field: str) -> list[str]:
        items = self._find(f"*/{field}//rdf:li | */{field}[not(*)][normalize-space()]")
        return [_text(item) for item in items] + list(map(str, self._find(f"*/@{field}")))

    def add(self, field: str, value: str) -> None:
        if not self.has(field):
            self._create(field)
        lists = self._find(f"*/{field}/*[self::rdf:Bag or self::rdf:Seq]")
        if not lists:
            raise BadXmp(f"its {field} is not a list")
        _append(lists[0], "rdf:li").text = value

    def remove(self, field: str, value: str) -> None:
        """Remove the last item with this value, if there is one."""
        items = [item for item in self._find(f"*/{field}//rdf:li") if _text(item) == value]
        if items:
            _detach(items[-1])

    def drop(self, field: str) -> None:
        """Remove the field, and its rdf:Description if that is left empty."""
        for element in self._find(f"*/{field}"):
            description = _detach(element)
            if not len(description) and set(description.keys()) <= {_tag("rdf:about")}:
                _detach(description)

    def _create(self, field: str) -> None:
        """Add the field in a new rdf:Description, so that the others' namespaces don't change."""
        existing = self._find("*/@rdf:about")
        about = str(existing[0]) if existing else ""  # all descriptions must have the same
        prefix = field.partition(":")[0]
        description = _append(self._rdf, "rdf:Description", {prefix: NAMESPACES[prefix]})
        description.set(_tag("rdf:about"), about)
        _append(_append(description, field), "rdf:Seq" if field in _ORDERED else "rdf:Bag")

    def _find(self, path: str) -> list[Element]:
        found: list[Element] = self._rdf.xpath(path, namespaces=NAMESPACES)
        return found


def _tag(field: str) -> str:
    prefix, name = field.split(":")
    return f"{{{NAMESPACES[prefix]}}}{name}"


def _text(element: Element) -> str:
    return "".join(element.itertext()).strip()


def _append(parent: Element, field: str, namespaces: dict[str, str] | None = None) -> Element:
    child = etree.SubElement(parent, _tag(field), nsmap=namespaces)
    child.tail = "\n"
    return child


def _detach(element: Element) -> Element:
    """Remove the element from its parent, and return the parent."""
    parent = element.getparent()
    assert parent is not None
    parent.remove(element)
    return parent
