"""The image data of TIFF and BigTIFF files, and of the raw formats that are built on TIFF."""

from collections.abc import Iterator

from eventrec.photos.identity.span import ByteOrder, Span, Unparsable

_SUBFILE_TYPE, _PHOTOMETRIC, _SUB_IFDS = 254, 262, 330
_STRIPS, _TILES = (273, 279), (324, 325)  # the tags of their offsets and of their sizes
_FULL_SIZE = (0, 2)  # subfile types: an image and a page, but no preview, mask or depth map
_SENSOR = (32803, 34892)  # photometric interpretations: a colour filter array and linear raw
_LAYOUT = (
    *(256, 257, 258, 259, 262),  # width, height, bits per sample, compression, photometric
    *(266, 277, 278, 284),  # fill order, samples per pixel, rows per strip, planar configuration
    *(292, 293, 317, 320),  # T4 and T6 options, predictor, palette
    *(322, 323, 338, 339),  # tile width and height, extra samples, sample format
    *(347, 530),  # JPEG tables, chroma subsampling
    *(33421, 33422, 50712, 50752),  # filter array size and pattern, linearization, CR2's slices
)
_RW2_LAYOUT = (2, 3, 9, 10, 45)  # sensor width and height, filter pattern, bits, raw format
_RW2_OFFSET = 280
_TAGS = {_SUBFILE_TYPE, _SUB_IFDS, *_STRIPS, *_TILES, *_LAYOUT, *_RW2_LAYOUT, _RW2_OFFSET}
# The bytes in a value of each integer type.
_SIZES = {1: 1, 3: 2, 4: 4, 6: 1, 7: 1, 8: 2, 9: 4, 13: 4, 16: 8, 17: 8, 18: 8}
_MAX_COUNT = 2**16  # of directories, and of the entries in one


class _Directory:
    """An image file directory (IFD). Its values are read only when they are asked for."""

    def __init__(self, file: Span, offset: int, order: ByteOrder, word: int) -> None:
        self.file, self.order, self.word = file, order, word
        self.entries: dict[int, Span] = {}
        table = file.at(offset)
        count, size = table.number(8 if word == 8 else 2, order), 4 + 2 * word
        if count > _MAX_COUNT:
            raise Unparsable
        entries = table.take(count * size)
        data = entries.peek(count * size)
        for start in range(0, len(data), size):
            tag = int.from_bytes(data[start : start + 2], order)
            if tag in _TAGS and tag not in self.entries:
                self.entries[tag] = entries.at(start + 2, size - 2)
        self.next = table.number(word, order)

    def values(self, tag: int) -> Iterator[int]:
        """As numbers, since an editor may write the same value in a wider type."""
        if tag not in self.entries:
            return
        entry = self.entries[tag].at(0)
        size = _SIZES.get(entry.number(2, self.order))
        if size is None:
            raise Unparsable
        length = size * entry.number(self.word, self.order)
        if length > self.word:
            entry = self.file.at(entry.number(self.word, self.order))
        for block in entry.take(length).blocks():
            for start in range(0, len(block), size):
                yield int.from_bytes(block[start : start + size], self.order)

    def first(self, tag: int) -> int:
        return next(self.values(tag), 0)

    def layout(self, tags: tuple[int, ...]) -> Iterator[bytes]:
        yield self.order.encode()  # it is that of the samples too
        for tag in tags:
            for value in self.values(tag):
                yield tag.to_bytes(2) + value.to_bytes(8)

    def is_full_size(self) -> bool:
        has_data = _STRIPS[0] in self.entries or _TILES[0] in self.entries
        return has_data and self.first(_SUBFILE_TYPE) in _FULL_SIZE

    def data(self) -> Iterator[bytes]:
        offsets, sizes = map(self.values, _TILES if _TILES[0] in self.entries else _STRIPS)
        has_data = False
        for offset in offsets:
            size = next(sizes, None)
            if size is None:
                raise Unparsable
            has_data |= size > 0
            yield from self.file.at(offset, size).labelled(b"data")
        if not has_data:
            raise Unparsable


def tiff(file: Span) -> Iterator[bytes]:
    """The layout and the strips or tiles of each full-size image."""
    header = file.peek(16)
    order: ByteOrder = "little" if header.startswith(b"II") else "big"
    word = 8 if b"+" in header[2:4] else 4  # the bytes in an offset
    # A CR2 doesn't mark its previews, but its header points at the sensor's directory.
    is_cr2 = word == 4 and header[8:11] == b"CR\x02"
    first = _Directory(file, file.at(12 if is_cr2 else word).number(word, order), order, word)
    if header.startswith(b"IIU"):
        yield from _rw2(first)
        return
    images = [directory for directory in _directories(first) if directory.is_full_size()]
    if not images:
        raise Unparsable
    sensors = [image for image in images if image.first(_PHOTOMETRIC) in _SENSOR]
    for image in sensors or images:
        yield from image.layout(_LAYOUT)
        yield from image.data()


def _directories(first: _Directory) -> list[_Directory]:
    """Breadth first, in an order that doesn't depend on where they lie in the file."""
    found = [first]
    for directory in found:
        for offsets in (directory.values(_SUB_IFDS), [directory.next]):
            for offset in filter(None, offsets):
                if len(found) == _MAX_COUNT:
                    raise Unparsable
                found.append(_Directory(first.file, offset, first.order, first.word))
    return found


def _rw2(directory: _Directory) -> Iterator[bytes]:
    """Panasonic's strip sizes are wrong or missing. The sensor's data runs to the file's end."""
    offset = directory.first(_RW2_OFFSET) or directory.first(_STRIPS[0])
    sensor = directory.file.at(offset)
    if not (offset and sensor):
        raise Unparsable
    yield from directory.layout(_RW2_LAYOUT)
    yield from sensor.labelled(b"data")
