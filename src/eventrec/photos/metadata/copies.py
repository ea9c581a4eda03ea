"""The record in a sidecar of the properties that eventrec copied there from the photo."""

import hashlib
import json

import msgspec

from eventrec.photos.metadata.xmp import BadXmp, Element, Packet, Properties, texts_in

COPIED = "eventrec:Copied"


class Copies:
    """Only a sidecar that eventrec created has this record."""

    def __init__(self, packet: Packet):
        self.packet = packet
        self.photo = ""  # the name of the file that they are from
        self.digests: dict[str, str] = {}  # of each property, as the photo last had it
        try:
            for text in packet.values(COPIED):
                record = msgspec.convert(json.loads(text), tuple[str, dict[str, str]])
                self.photo, self.digests = record
        except ValueError, RecursionError:
            raise BadXmp("its record of eventrec's copies is damaged") from None

    def untouched(self, properties: Properties) -> list[str]:
        """The names of the copies that no one has changed, among the packet's `properties`."""
        return [name for name, old in self.digests.items() if digest(properties.get(name)) == old]

    def write(self) -> None:
        self.packet.drop(COPIED)
        self.packet.add(COPIED, json.dumps([self.photo, self.digests]))


def digest(element: Element | None) -> str | None:
    if element is None:
        return None
    return hashlib.sha256(json.dumps(texts_in(element)).encode()).hexdigest()[:12]


def drop_untouched_copies(packet: Packet) -> None:
    """They say nothing that the photo doesn't, and they may be out of date."""
    copies = Copies(packet)
    if copies.digests:
        for name in copies.untouched(packet.properties()):
            packet.drop(name)
