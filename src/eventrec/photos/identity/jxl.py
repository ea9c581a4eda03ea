"""The image data of JPEG XL: its codestream, which a file holds bare or in boxes."""

from collections.abc import Iterator

from eventrec.photos.identity.boxes import boxes
from eventrec.photos.identity.span import Span, Unparsable

BARE, CONTAINER = b"\xff\x0a", b"\0\0\0\x0cJXL \r\n\x87\n"  # what a file starts with


def jxl(file: Span) -> Iterator[bytes]:
    """The codestream alone, since a bare one is put in a container when it first gets metadata."""
    for part in codestream(file):
        yield from part.blocks()


def codestream(file: Span) -> Iterator[Span]:
    """Its parts in order. Whatever follows the last one isn't looked at."""
    if file.peek(2) == BARE:
        yield file.at(0)
        return
    for kind, box in boxes(file):
        if kind in (b"jxlc", b"jxlp"):
            # A partial box starts with its number, whose top bit marks the last.
            is_last = kind == b"jxlc" or box.number(4) >> 31
            yield box
            if is_last:
                return
    raise Unparsable
