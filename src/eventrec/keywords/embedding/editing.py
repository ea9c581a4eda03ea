"""From a photo's XMP and IPTC blocks to those that it should have."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from eventrec.keywords.embedding.blocks import Blocks
from eventrec.keywords.embedding.iptc import Changes, Iptc
from eventrec.keywords.inherited import exif_stars
from eventrec.keywords.ledger import Ledger
from eventrec.keywords.sidecars import Rule
from eventrec.photos.metadata import embedded
from eventrec.photos.metadata.fields import FLAT, Keyword, spell
from eventrec.photos.metadata.iptc import without_controls
from eventrec.photos.metadata.xmp import BadXmp, Packet

_ITSELF = ""  # the photo's name in a record that is inside it
_PACKET_END = b"<?xpacket end="


def set_keywords(
    packet: Packet, in_iptc: Sequence[str], rule: Rule, fields: Sequence[str]
) -> tuple[bool, list[Keyword]]:
    """Whether the packet changed, and the keywords that it has from eventrec afterwards."""
    ledger, changes = Ledger(packet), Changes.read(packet)
    theirs = [name for name in in_iptc if name not in changes.added + changes.copies]
    keywords = rule(ledger.keywords(_ITSELF))
    return ledger.set(_ITSELF, keywords, lambda: ([], theirs), fields), keywords


def edited(
    old: Blocks, inside: embedded.Blocks, rule: Rule, fields: Sequence[str]
) -> tuple[Blocks, list[Keyword]]:
    packet, in_iptc = _parse(old.xmp), inside.iptc_keywords
    with suppress(ValueError):  # ExifTool finds blocks that Pillow doesn't
        in_iptc = [*in_iptc, *filter(None, map(without_controls, Iptc(old.iptc or b"").keywords()))]
    changed, keywords = set_keywords(packet, in_iptc, rule, fields)
    if not changed:
        return old, keywords
    iptc, changes = _edited_iptc(old.iptc, packet)
    changes.write(packet)
    if packet.made_here:  # so any stars in it are a copy
        packet.drop("xmp:Rating")
        packet.put(exif_stars(inside.exif) if keywords else [])
    xmp = b"" if packet.blank else _padded(bytes(packet).rstrip(), len(old.xmp))
    return replace(old, xmp=xmp, iptc=iptc), keywords


def _parse(xmp: bytes) -> Packet:
    try:
        return Packet.parse(xmp) if xmp else Packet.parse()
    except BadXmp as error:
        raise BadXmp(f"its XMP packet is {error}") from None


def _edited_iptc(block: bytes | None, packet: Packet) -> tuple[bytes | None, Changes]:
    """Mirror eventrec's XMP keywords. A block that is damaged is left alone."""
    names = [spell(keyword, FLAT) for keyword in Ledger(packet).keywords(_ITSELF)]
    earlier = Changes.read(packet)
    if block is not None:
        with suppress(ValueError):
            iptc = Iptc(block)
            iptc.undo(earlier)
            changes = iptc.add(names, packet.values(FLAT))
            return bytes(iptc), changes
    return None, earlier if names else Changes()


def _padded(xmp: bytes, size: int) -> bytes:
    """Keep the spare room that lets other programs edit the packet in place."""
    body, end, rest = xmp.rpartition(_PACKET_END)
    return body + b" " * (size - len(xmp)) + end + rest if end else xmp
