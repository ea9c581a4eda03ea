"""The image data of the ISO base media formats: HEIC, AVIF and Canon's CR3."""

from collections import defaultdict
from collections.abc import Iterator

from eventrec.photos.identity.span import Span, Unparsable

# The decoders' settings, the size and the crop. Not the orientation or the colour profile.
_PROPERTIES = (b"av1C", b"avcC", b"hvcC", b"vvcC", b"jpgC", b"cmpd", b"uncC", b"ispe", b"clap")
_ALPHA = (b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha\0", b"urn:mpeg:hevc:2015:auxid:1\0")
_MAX_ITEMS = 2**16


def heif(file: Span) -> Iterator[bytes]:
    """The primary image, with the tiles that it is made of and its alpha plane."""
    meta = _find(file, b"meta").at(4)
    if b"msf1" in _find(file, b"ftyp").peek(256):  # sequences may share their primary image
        raise Unparsable
    types, extents, properties = _types(meta), _extents(meta, file), _properties(meta)
    parts = _parts(meta, properties)
    primary = _find(meta, b"pitm")
    items = [primary.number(4 if _version(primary) else 2)]
    for item in items:
        if len(items) > _MAX_ITEMS or item not in types:
            raise Unparsable
        if not extents.get(item) or not all(extents[item]):
            raise Unparsable
        yield types[item]
        for kind in _PROPERTIES:
            if kind in properties[item]:
                yield from properties[item][kind].labelled(kind)
        yield b"data" + sum(map(len, extents[item])).to_bytes(8)
        for extent in extents[item]:
            yield from extent.blocks()
        items += parts[item]


def cr3(file: Span) -> Iterator[bytes]:
    """The description and the one sample of each track of sensor data."""
    has_data = False
    for kind, track in boxes(_find(file, b"moov")):
        if kind != b"trak":
            continue
        table = _find(track, b"mdia", b"minf", b"stbl")
        description = _find(table, b"stsd")
        if b"CMP1" not in description.peek(512):  # the preview's track, or the metadata's
            continue
        sizes = _find(table, b"stsz").at(4)
        size, count = sizes.number(4), sizes.number(4)
        sample = file.at(_find(table, b"co64").at(8).number(8), size or sizes.number(4))
        if count != 1 or not sample:
            raise Unparsable
        has_data = True
        yield from description.labelled(b"stsd")
        yield from sample.labelled(b"data")
    if not has_data:
        raise Unparsable


def boxes(parent: Span) -> Iterator[tuple[bytes, Span]]:
    rest = parent.at(0)
    while rest:
        size, kind = rest.number(4), rest.read(4)
        if size == 0:
            yield kind, rest.take(len(rest))
        elif size == 1:
            yield kind, rest.take(rest.number(8) - 16)
        else:
            yield kind, rest.take(size - 8)


def _optional(parent: Span, kind: bytes) -> Span | None:
    return next((box for found, box in boxes(parent) if found == kind), None)


def _find(parent: Span, *path: bytes) -> Span:
    for kind in path:
        box = _optional(parent, kind)
        if box is None:
            raise Unparsable
        parent = box
    return parent


def _version(box: Span) -> int:
    """Consumes the version and the flags."""
    return box.read(4)[0]


def _count(box: Span, size: int) -> range:
    count = box.number(size)
    if count > _MAX_ITEMS:
        raise Unparsable
    return range(count)


def _types(meta: Span) -> dict[int, bytes]:
    entries = _find(meta, b"iinf")
    entries.skip(4 if _version(entries) else 2)  # their count
    types = {}
    for _, entry in boxes(entries):
        if (version := _version(entry)) >= 2:
            item = entry.number(2 if version == 2 else 4)
            types[item] = entry.at(2).read(4)
    return types


def _extents(meta: Span, file: Span) -> dict[int, list[Span]]:
    """Where each item's data is, for the items that this file holds."""
    box = _find(meta, b"iloc")
    if len(box) > 32 * _MAX_ITEMS:  # an extent takes far more memory than room in the file
        raise Unparsable
    version = _version(box)
    offset_size, length_size = divmod(box.number(1), 16)
    base_size, index_size = divmod(box.number(1), 16)
    id_size = 4 if version == 2 else 2
    holders = {0: file, 1: _optional(meta, b"idat")}  # by construction method
    extents = {}
    for _ in _count(box, id_size):
        item = box.number(id_size)
        holder = holders.get(box.number(2) & 15 if version else 0)
        is_external = box.number(2)
        base, count = box.number(base_size), box.number(2)
        if count > 1 and not length_size:  # they would take no room, however many they were
            raise Unparsable
        places = []
        for _ in range(count):
            box.skip(index_size if version else 0)
            places.append((base + box.number(offset_size), box.number(length_size) or None))
        if holder and not is_external:
            extents[item] = [holder.at(offset, length) for offset, length in places]
    return extents


def _properties(meta: Span) -> defaultdict[int, dict[bytes, Span]]:
    listed = list(boxes(_find(meta, b"iprp", b"ipco")))
    properties: defaultdict[int, dict[bytes, Span]] = defaultdict(dict)
    for kind, box in boxes(_find(meta, b"iprp")):
        if kind != b"ipma":
            continue
        version, flags = box.number(1), box.number(3)
        for _ in _count(box, 4):
            item = box.number(4 if version else 2)
            for _ in range(box.number(1)):
                # The top bit says whether the property is essential.
                index = box.number(2) & 0x7FFF if flags & 1 else box.number(1) & 0x7F
                if index > len(listed):
                    raise Unparsable
                if index:
                    name, value = listed[index - 1]
                    properties[item][name] = value
    return properties


def _parts(meta: Span, properties: dict[int, dict[bytes, Span]]) -> defaultdict[int, list[int]]:
    """For each item, those that it is derived from and then its alpha plane."""
    parts: defaultdict[int, list[int]] = defaultdict(list)
    references = _optional(meta, b"iref")
    if not references:
        return parts
    id_size = 4 if _version(references) else 2
    alphas = []
    for kind, box in boxes(references):
        item = box.number(id_size)
        targets = [box.number(id_size) for _ in range(box.number(2))]
        role = properties[item].get(b"auxC")
        if kind == b"dimg":
            parts[item] += targets
        elif kind == b"auxl" and role and role.at(4).peek(64).startswith(_ALPHA):
            alphas += [(target, item) for target in targets]
    for target, item in alphas:
        parts[target].append(item)
    return parts
