"""Photos that are all there, though not as the standard or Pillow expects."""

import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFile, ImageOps

from eventrec import decode
from eventrec.photos.decode import MAX_PNG_CHUNK, BrokenPhoto
from helpers import clouds

PHOTO = clouds(0, (96, 64))
RGB, GREY = np.asarray(PHOTO), np.asarray(PHOTO.convert("L"))
JPEGS = [
    {},
    {"progressive": True},
    {"restart_marker_rows": 1},
    {"progressive": True, "restart_marker_blocks": 2},
    {"subsampling": 0, "optimize": True, "quality": 95},
]


def saved(form, image=PHOTO, **options):
    image.save(data := io.BytesIO(), form, **options)
    return data.getvalue()


def pixels(data, short_side=None):
    Path("a.jpg").write_bytes(data)  # whatever the format
    return np.asarray(decode("a.jpg", short_side))


def tiff(values, **options):
    tifffile.imwrite(data := io.BytesIO(), values, **options)
    return data.getvalue()


def deep(values, kind):
    return (values / 255 * (1 if kind[0] == "f" else np.iinfo(kind).max)).astype(kind)


def is_close(found, wanted):
    return np.abs(found - np.atleast_3d(wanted).astype(float)).max() <= 1


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


@pytest.mark.parametrize("options", JPEGS)
@pytest.mark.parametrize("ending", [b"", b"\xff", bytes(100), b"\xff\xd9trailer\xff\xd8"])
def test_a_jpeg_needs_no_end_marker(options, ending):
    whole = saved("JPEG", **options)
    for side in (None, 16):
        assert np.array_equal(pixels(whole[:-2] + ending, side), pixels(whole, side))
    assert not ImageFile.LOAD_TRUNCATED_IMAGES


@pytest.mark.parametrize("options", JPEGS)
def test_a_cut_jpeg_is_skipped_wherever_it_is_cut(options):
    whole = saved("JPEG", **options)
    # The last few bytes may hold only the lowest bit of a block or two.
    markers = [at for at, byte in enumerate(whole[:-20]) if byte == 0xFF and whole[at + 1]]
    for end in {*range(0, len(whole) - 20, 61), *markers[::2], *(at + 2 for at in markers[1::2])}:
        with pytest.raises(BrokenPhoto):
            pixels(whole[:end])


def test_a_mended_jpeg_is_still_turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    whole = saved("JPEG", exif=exif)
    assert pixels(whole[:-2]).shape == (96, 64, 3)


@pytest.mark.parametrize(
    ("place", "junk"),
    [
        (0, b"\xef\xbb\xbf\r\n"),
        (2, b"\0\0"),
        (20, b"junk\xff\x02\xff\xff"),
        (20, b"\xff\xe2\0\x0eICC_PROFILE\0"),
        (20, b"\xff\xe0\0\x06JFIF"),
        (20, b"\xff\xe1\0\x10Exif\0\0II*\0\xff\xff\xff\x7f"),
        (20, b"\xff\xe2\0\x0aMPF\0junk"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_junk_and_broken_metadata_in_a_jpeg(place, junk):
    whole = saved("JPEG")
    assert np.array_equal(pixels(whole[:place] + junk + whole[place:]), pixels(whole))


def test_an_mpo_is_its_first_picture_even_if_the_second_is_cut():
    both = saved("MPO", save_all=True, append_images=[ImageOps.invert(PHOTO)])
    assert np.array_equal(pixels(both[:-200]), pixels(saved("JPEG")))


@pytest.mark.parametrize("size", [2 * 2**20, MAX_PNG_CHUNK + 2**20])
@pytest.mark.parametrize("place", [33, -12])
def test_long_png_chunks(size, place):
    whole, packed = saved("PNG"), zlib.compress(b"0" * size, 1)
    starts = {b"iTXt": b"XML:com.adobe.xmp\0\1\0\0\0", b"zTXt": b"a\0\0", b"iCCP": b"a\0\0"}
    for kind, start in starts.items():
        assert is_close(pixels(whole[:place] + chunk(kind, start + packed) + whole[place:]), RGB)


@pytest.mark.parametrize(
    "extra",
    [
        chunk(b"tEXt", b"a\0b")[:-4] + bytes(4),
        chunk(b"prVt", b"a")[:-4] + bytes(4),
        chunk(b"iCCP", b"a\0\7b"),
        chunk(b"pHYs", b"a"),
    ],
)
def test_a_damaged_optional_png_chunk(extra):
    whole = saved("PNG")
    assert is_close(pixels(whole[:33] + extra + whole[33:]), RGB)
    with pytest.raises(BrokenPhoto):
        pixels(whole[:33] + extra + whole[33:-500])


@pytest.mark.parametrize("kind", ["u1", "u2", "u4", "f2", "f4"])
@pytest.mark.parametrize("options", [{}, {"byteorder": ">", "compression": "zlib"}])
def test_white_is_zero(kind, options):
    options = {"photometric": "miniswhite", **options}
    assert is_close(pixels(tiff(deep(255 - GREY, kind), **options)), GREY)
    with_alpha = deep(np.dstack([255 - GREY, np.full_like(GREY, 255)]), kind)
    assert is_close(pixels(tiff(with_alpha, extrasamples=[2], **options)), GREY)


def test_white_is_zero_at_one_bit():
    assert is_close(pixels(tiff(GREY < 128, photometric="miniswhite")), 255 * (GREY >= 128))


@pytest.mark.parametrize("photometric", [0, 1])
def test_twelve_bits(photometric):
    packed = tiff(np.uint8([[0, 0x0F, 0xFF]]), photometric=photometric)
    with tifffile.TiffFile(data := io.BytesIO(packed)) as file:
        file.pages[0].tags["BitsPerSample"].overwrite(12)
        file.pages[0].tags["ImageWidth"].overwrite(2)
    assert pixels(data.getvalue())[0, :, 0].tolist() == ([0, 255] if photometric else [255, 0])


@pytest.mark.parametrize("kind", ["u1", "u2", "f2", "f4"])
def test_planar_and_floating_point_colour(kind):
    planes = deep(RGB, kind).transpose(2, 0, 1)
    assert is_close(pixels(tiff(planes, photometric="rgb", planarconfig="separate")), RGB)
    turned = tiff(deep(RGB, kind), photometric="rgb", extratags=[(274, "H", 1, 8)])
    assert is_close(pixels(turned), np.rot90(RGB))


def test_lab():
    assert np.abs(pixels(saved("TIFF", PHOTO.convert("LAB"))) - RGB.astype(float)).mean() < 2


@pytest.mark.parametrize(("below", "big"), [(0, False), (1, False), (0, True)])
@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("turn", [1, 8])
def test_a_thumbnail_on_the_first_page(below, compression, big, turn):
    with tifffile.TiffWriter(data := io.BytesIO(), bigtiff=big) as file:
        tags = [(274, "H", 1, turn)]
        file.write(GREY[::8, ::8], subfiletype=1, subifds=below, extratags=tags, metadata=None)
        file.write(RGB, compression=compression, metadata=None)
        file.write(255 - RGB, metadata=None)
    assert is_close(pixels(data.getvalue()), RGB if turn == 1 else np.rot90(RGB))


def test_a_thumbnail_alone_is_the_photo():
    assert is_close(pixels(tiff(RGB, subfiletype=1)), RGB)
