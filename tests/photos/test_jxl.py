import io
import struct
from pathlib import Path

import brotli
import numpy as np
import pillow_jxl
import pytest
from PIL import Image, ImageCms, ImageOps

from eventrec import decode
from eventrec.photos.decode import FORMATS, BrokenPhoto
from eventrec.photos.find import LeftOut, find_photos
from eventrec.photos.identity import image_digest
from eventrec.photos.identity.jxl import CONTAINER, jxl
from eventrec.photos.identity.span import Span
from eventrec.photos.metadata.embedded import read_blocks
from eventrec.photos.thumbnails import thumbnail
from helpers import clouds

PHOTO = clouds(0, (70, 48))
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description/></rdf:RDF></x:xmpmeta>'
TIME = "2019:05:14 15:30:12"


def bare(image=PHOTO):
    image.save(data := io.BytesIO(), "JXL", lossless=True, effort=1)
    return b"".join(jxl(Span.whole(data)))


def boxed(*boxes):
    boxes = ((b"ftyp", b"jxl \0\0\0\0jxl "), *boxes)
    return CONTAINER + b"".join(struct.pack(">I", 8 + len(b)) + kind + b for kind, b in boxes)


def written(data):
    (path := Path("a.JXL")).write_bytes(data)
    return path


def exif(orientation=1):
    tags = Image.Exif()
    tags[0x0112] = orientation
    tags.get_ifd(0x8769)[0x9003] = TIME
    return tags.tobytes()


def from_jpeg(image=PHOTO, **options):
    """As cjxl converts a JPEG: its orientation and profile go into the codestream."""
    image.save(jpeg := io.BytesIO(), "JPEG", quality=98, subsampling=0, **options)
    encoder = pillow_jxl.Encoder(mode="RGB", lossless=True, use_original_profile=True)
    return bytes(encoder(jpeg.getvalue(), *image.size, jpeg_encode=True))


def distance(a, b):
    return np.abs(np.asarray(a, dtype=float) - np.asarray(b, dtype=float)).mean()


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA"])
def test_it_is_found_and_read(mode):
    path = written(bare(PHOTO.convert(mode)))
    assert list(find_photos(".", LeftOut())) == [path]
    assert distance(decode(path), PHOTO.convert(mode).convert("RGB")) < 1
    assert Image.open(io.BytesIO(thumbnail(path, (35, 35), 80))).size == (35, 24)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_it_is_turned_once(orientation):
    stored = PHOTO.copy()
    stored.getexif()[0x0112] = orientation
    only_in_exif = boxed((b"Exif", b"\0\0\0\6" + exif(orientation)), (b"jxlc", bare()))
    for data in (from_jpeg(exif=exif(orientation)), only_in_exif):
        assert distance(decode(written(data)), ImageOps.exif_transpose(stored)) < 3
        assert read_blocks(written(data)).exif.tags[0x0112] == orientation


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_converted_jpeg_is_read_after_its_metadata_is_edited(orientation):
    stored = PHOTO.copy()
    stored.getexif()[0x0112] = orientation
    converted = from_jpeg(exif=exif(orientation))
    digest = image_digest(written(converted))
    path = written(converted.replace(b"Exif", b"free").replace(b"brob", b"free"))
    assert image_digest(path) == digest
    assert distance(decode(path), ImageOps.exif_transpose(stored)) < 3


def test_deep_grey():
    path = written(bare(Image.fromarray(np.uint16([[0, 65535]]))))
    assert np.asarray(decode(path))[0, :, 0].tolist() == [0, 255]


def test_its_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    path = written(from_jpeg(Image.new("RGB", (8, 8), "red"), icc_profile=swapped))
    assert distance(decode(path), Image.new("RGB", (8, 8), "blue")) < 6


@pytest.mark.parametrize("packed", [False, True])
def test_metadata_is_read_without_decoding(packed, monkeypatch):
    boxes = [(b"Exif", bytes(4) + exif()[6:]), (b"xml ", XMP)]
    if packed:
        boxes = [(b"brob", kind + brotli.compress(data)) for kind, data in boxes]
    path = written(boxed((b"jxlc", bare()), *boxes))
    monkeypatch.delattr(pillow_jxl, "Decoder")
    blocks = read_blocks(path)
    assert TIME in blocks.exif.tags.values()
    assert len(blocks.packets) == 1


def test_identity_and_pixels_survive_metadata_edits():
    stream = bare()
    first, last = (b"jxlp", bytes(4) + stream[:3]), (b"jxlp", b"\x80\0\0\1" + stream[3:])
    forms = [
        stream,
        boxed((b"jxlc", stream)),
        boxed((b"xml ", XMP), (b"jxlc", stream), (b"brob", b"Exifdamaged")) + b"junk",
        boxed(first, (b"xml ", XMP), last),
    ]
    assert len({image_digest(written(data)) for data in forms}) == 1
    assert all(distance(decode(written(data)), PHOTO) < 1 for data in forms)
    assert image_digest(written(bare(ImageOps.mirror(PHOTO)))) != image_digest(written(stream))


@pytest.mark.parametrize("size", [(8, 8), (64, 48), (600, 9), (9, 9000), (300, 200), (33, 17)])
def test_the_size_is_known_from_the_header(size):
    with Image.open(written(bare(Image.new("L", size))), formats=FORMATS) as image:
        assert image.size == size


def test_cut_and_huge_files_are_skipped():
    for data in (bare()[:2], bare()[:-100], boxed((b"jxlc", bare()))[:-100], boxed()):
        with pytest.raises(BrokenPhoto, match="damaged"):
            decode(written(data))
    square = (2 << 1) | (99_999 << 3) | (1 << 21)  # a side of 18 bits, and the ratio 1:1
    with pytest.raises(BrokenPhoto, match="megapixels"):
        decode(written(b"\xff\x0a" + square.to_bytes(8, "little")))
