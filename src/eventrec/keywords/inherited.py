"""A photo's metadata as XMP properties: what a new sidecar would hide if it didn't repeat it."""

import re
from collections.abc import Hashable

from PIL.ExifTags import Base

from eventrec.photos.metadata.embedded import Blocks
from eventrec.photos.metadata.exif import RATING, Exif
from eventrec.photos.metadata.fields import FIELDS
from eventrec.photos.metadata.xmp import (
    NAMESPACES,
    Element,
    Packet,
    Properties,
    full_name,
    new_property,
    texts_in,
)

# The IPTC fields that digiKam takes only from the sidecar once there is one, by their numbers.
_FROM_IPTC = {
    5: ("dc:title", "Alt"),
    10: ("photoshop:Urgency", "Text"),
    15: ("photoshop:Category", "Text"),
    20: ("photoshop:SupplementalCategories", "Bag"),
    40: ("photoshop:Instructions", "Text"),
    80: ("dc:creator", "Seq"),
    85: ("photoshop:AuthorsPosition", "Text"),
    90: ("photoshop:City", "Text"),
    92: ("Iptc4xmpCore:Location", "Text"),
    95: ("photoshop:State", "Text"),
    100: ("Iptc4xmpCore:CountryCode", "Text"),
    101: ("photoshop:Country", "Text"),
    103: ("photoshop:TransmissionReference", "Text"),
    105: ("photoshop:Headline", "Text"),
    110: ("photoshop:Credit", "Text"),
    115: ("photoshop:Source", "Text"),
    116: ("dc:rights", "Alt"),
    120: ("dc:description", "Alt"),
    122: ("photoshop:CaptionWriter", "Text"),
}
_FROM_EXIF = {
    Base.ImageDescription: (["dc:description", "tiff:ImageDescription"], "Alt"),
    # It comes later, since digiKam and darktable prefer it as the caption.
    Base.UserComment: (["dc:description", "exif:UserComment"], "Alt"),
    Base.Artist: (["dc:creator"], "Seq"),
    Base.Copyright: (["dc:rights"], "Alt"),
}
_CAMERAS_OWN_CAPTION = re.compile(r".*DIGITAL CAMERA|SONY DSC")  # catalogues hide these

# Keywords have their own record. The others are about the bytes of one file, or would turn it.
_LEFT_OUT = {
    *map(full_name, (*FIELDS, "tiff:Orientation", "xmp:Thumbnails")),
    *map(full_name, ("photoshop:DocumentAncestors", "photoshop:SidecarForExtension")),
}
_LEFT_OUT_NAMESPACES = (
    "{" + NAMESPACES["eventrec"],
    "{http://ns.adobe.com/xmp/note/",
    "{http://ns.adobe.com/hdr-gain-map/",
    "{http://ns.google.com/photos/1.0/container/",
    "{http://ns.google.com/photos/1.0/depthmap/",
    "{http://ns.google.com/photos/1.0/image/",
    "{" + NAMESPACES["darktable"],  # it would apply an exported file's edits a second time
)
_DARKTABLES_LABELS = full_name("darktable:colorlabels")
_ADOBES_EDITS = "{http://ns.adobe.com/camera-raw-settings/"


def properties_of(blocks: Blocks) -> Properties:
    """XMP overrules IPTC, which overrules EXIF."""
    made = exif_stars(blocks.exif)
    for tag, (fields, kind) in _FROM_EXIF.items():
        if (text := blocks.exif.words(tag)) and not _CAMERAS_OWN_CAPTION.fullmatch(text):
            made += [new_property(field, kind, [text]) for field in fields]
    for number, texts in blocks.iptc.items():
        if number in _FROM_IPTC:
            made.append(new_property(*_FROM_IPTC[number], texts))
    found = {str(element.tag): element for element in made}
    for packet in blocks.packets:
        found |= filled_in(packet)
    return found


def exif_stars(exif: Exif) -> list[Element]:
    """The rating as a property, if there is one. darktable ignores EXIF's once there is XMP."""
    rating = exif.tags.get(RATING)
    is_valid = isinstance(rating, int) and rating <= 5
    return [new_property("xmp:Rating", "Text", [str(rating)])] if is_valid else []


def all_that_is_copied(blocks: Blocks) -> Hashable:
    """It is equal for two photos only if they give a new sidecar the same."""
    exif = [blocks.exif.tags.get(tag) for tag in (*_FROM_EXIF, RATING)]
    return repr((exif, blocks.iptc, blocks.flat_keywords)), *map(bytes, blocks.packets)


def filled_in(packet: Packet) -> Properties:
    return {name: element for name, element in packet.properties().items() if texts_in(element)}


def worth_copying(properties: Properties, raw: bool) -> Properties:
    """Adobe's edits are yet to be applied in a raw file, but are usually part of other files."""
    namespaces = _LEFT_OUT_NAMESPACES if raw else (*_LEFT_OUT_NAMESPACES, _ADOBES_EDITS)
    return {
        name: element
        for name, element in properties.items()
        if name == _DARKTABLES_LABELS or not (name in _LEFT_OUT or name.startswith(namespaces))
    }
