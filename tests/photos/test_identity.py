"""A photo's digest, with ExifTool as the independent editor of metadata."""

import hashlib
import io
import os
import random
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image

from eventrec.files import sha256
from eventrec.photos.decode import decode
from eventrec.photos.identity import image_digest
from helpers import clouds, dng

needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="needs ExifTool")
EDIT = (
    *("-Subject=wedding", "-Keywords=wedding", "-Rating=4", "-AllDates=2001:02:03 04:05:06"),
    *("-GPSLatitude=51.5", "-Orientation#=6", "-Comment=hello"),
)


def digest(data):
    Path("photo").write_bytes(data)
    return image_digest(Path("photo"))


def is_parsed(data):
    return digest(data) != hashlib.sha256(data).hexdigest()


def encoded(image, kind, **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def exiftool(*arguments):
    command = ["exiftool", "-m", "-overwrite_original", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def box(kind, *parts):
    return struct.pack(">I4s", 8 + sum(map(len, parts)), kind) + b"".join(parts)


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def ifd(tags, following=0):
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return struct.pack("<H", len(tags)) + entries + struct.pack("<I", following)


def orf(sensor, preview):
    return b"IIRO\x10\0\0\0" + sensor + preview + ifd({256: 2, 257: 1, 273: 8, 279: 4})


def cr2(sensor, preview):
    header = b"II*\0\x18\0\0\0CR\x02\0\x36\0\0\0"
    return header + sensor + preview + ifd({273: 20, 279: 4}, 54) + ifd({273: 16, 279: 4})


def rw2(sensor, preview):
    return b"IIU\0\x0c\0\0\0" + preview + ifd({2: 2, 273: 2**32 - 1, 280: 54}) + sensor


def raf(sensor, preview):
    places = struct.pack(">6I", 108, 4, 0, 0, 112, 4)
    return b"FUJIFILMCCD-RAW ".ljust(84, b"\0") + places + preview + sensor


def cr3(sensor, preview):
    def track(codec, offset):
        sizes = box(b"stsz", struct.pack(">III", 0, 4, 1))
        offsets = box(b"co64", struct.pack(">IIQ", 0, 1, offset))
        table = box(b"stbl", box(b"stsd", box(codec)), sizes, offsets)
        return box(b"trak", box(b"mdia", box(b"minf", table)))

    tracks = box(b"moov", track(b"JPEG", 20), track(b"CMP1", 24))
    return box(b"ftyp", b"crx ") + box(b"mdat", preview, sensor) + tracks


def heif(data, exif=b"Exif", width=2, derived_from=0):
    """The image is item 1, and its metadata is item 2."""
    kinds = enumerate((b"av01", b"Exif"), 1)
    entries = [box(b"infe", struct.pack(">B3xHH4s", 2, item, 0, kind)) for item, kind in kinds]
    places = [struct.pack(">HHHII", item, 0, 1, 16 + 4 * item, 4) for item in (1, 2)]
    size = box(b"ipco", box(b"ispe", struct.pack(">III", 0, width, 1)))
    parts = [box(b"dimg", struct.pack(">HHH", 1, 1, derived_from))] if derived_from else []
    meta = (
        box(b"pitm", struct.pack(">IH", 0, 1)),
        box(b"iinf", struct.pack(">IH", 0, 2), *entries),
        box(b"iloc", struct.pack(">IBBH", 0, 0x44, 0, 2), *places),
        box(b"iprp", size, box(b"ipma", struct.pack(">IIHBB", 0, 1, 1, 1, 0x81))),
        box(b"iref", bytes(4), *parts),
    )
    return box(b"ftyp", b"avif") + box(b"mdat", data, exif) + box(b"meta", bytes(4), *meta)


def pictures(seed):
    """One picture in each form, by file name."""
    image, same = clouds(seed, (48, 32)), clouds(99, (48, 32))
    veiled = same.copy()
    veiled.putalpha(image.convert("L"))
    second = {"save_all": True, "append_images": [image]}
    files = {
        "baseline.jpg": encoded(image, "JPEG"),
        "progressive.jpg": encoded(image, "JPEG", progressive=True),
        "restarts.jpg": encoded(image, "JPEG", restart_marker_blocks=1),
        "cmyk.jpg": encoded(image.convert("CMYK"), "JPEG"),
        "rgb.png": encoded(image, "PNG"),
        "palette.png": encoded(image.quantize(), "PNG", transparency=0),
        "frames.png": encoded(same, "PNG", **second),
        "lossy.webp": encoded(image, "WEBP"),
        "lossless.webp": encoded(image, "WEBP", lossless=True),
        "alpha.webp": encoded(veiled, "WEBP"),
        "frames.webp": encoded(same, "WEBP", **second),
        "still.gif": encoded(image, "GIF"),
        "frames.gif": encoded(same, "GIF", **second),
        "lzw.tif": encoded(image, "TIFF", compression="tiff_lzw"),
        "jpeg.tif": encoded(image, "TIFF", compression="jpeg"),
        "pages.tif": encoded(same, "TIFF", **second),
        "rgb.avif": encoded(image, "AVIF", speed=10),
        "alpha.avif": encoded(veiled, "AVIF", speed=10),
    }
    pillow_heif.from_pillow(image).save(buffer := io.BytesIO())
    files["rgb.heic"] = buffer.getvalue()
    for name, options in (
        ("tiles.tif", {"tile": (16, 16), "byteorder": ">"}),
        ("big.btf", {"bigtiff": True, "rowsperstrip": 4}),
    ):
        tifffile.imwrite(buffer := io.BytesIO(), np.asarray(image), **options)
        files[name] = buffer.getvalue()
    return files


@pytest.fixture(scope="module")
def samples():
    return pictures(0)


def check_edits(paths):
    before = {path: image_digest(path) for path in paths}
    clouds(7, (16, 12)).save("thumbnail.jpg")
    for edit in ((*EDIT, "-ThumbnailImage<=thumbnail.jpg"), ("-all=",)):
        contents = {path: sha256(path) for path in paths}
        exiftool(*edit, *paths)
        assert [path for path in paths if sha256(path) == contents[path]] == []
        assert {path: image_digest(path) for path in paths} == before


@needs_exiftool
def test_metadata_edits_keep_the_digest(samples):
    paths = [dng("raw.dng", clouds(0))]
    for name, data in samples.items():
        if name != "big.btf":  # ExifTool can't write BigTIFF
            Path(name).write_bytes(data)
            paths.append(Path(name))
    check_edits(paths)


@needs_exiftool
def test_metadata_edits_keep_the_digests_of_real_files(shared):
    originals = sorted((shared / "formats").glob("*/*"))
    check_edits([Path(shutil.copyfile(path, path.name)) for path in originals])


def test_real_files_share_a_digest_only_if_they_share_their_pixels(shared):
    first = {}
    for path in sorted((shared / "formats").glob("*/*")):
        twin = first.setdefault(image_digest(path), path)
        assert twin == path or decode(twin).tobytes() == decode(path).tobytes()
    assert len(first) > 1


def test_different_pictures_differ(samples):
    files = [*samples.values(), *pictures(1).values()]
    assert all(map(is_parsed, files))
    assert len(set(map(digest, files))) == len(files)


@pytest.mark.parametrize("kind", ["PNG", "GIF", "TIFF"])
def test_the_size_and_the_palette_count(kind):
    def painted(size, colour):
        image = Image.new("P", size)
        image.putpalette(colour)
        return digest(encoded(image, kind))

    red, blue = (255, 0, 0), (0, 0, 255)
    assert len({painted((4, 6), red), painted((6, 4), red), painted((4, 6), blue)}) == 3


def test_a_jpeg_ends_with_its_main_image(samples):
    plain = samples["baseline.jpg"]
    with_preview = encoded(clouds(0, (48, 32)), "MPO", save_all=True, append_images=[clouds(1)])
    stray_bytes = plain.replace(b"\xff\xdb", b"\0\0\xff\xff\xdb", 1)
    for same in (plain + samples["cmyk.jpg"], plain[:-2], with_preview, stray_bytes):
        assert digest(same) == digest(plain)
    assert digest(plain[:-3]) != digest(plain)


def test_a_jpegs_end_is_found_at_any_place_in_a_block():
    for length in range(70):
        start = b"\xff\xd8\xff\xda\0\x02" + (b"\xff\0" * length).ljust(3 * length, b"a")
        assert digest(start + b"\xff\xd9trailer") == digest(start)


def test_a_png_is_the_same_however_its_data_is_split(samples):
    whole = samples["rgb.png"]
    header, data, end = whole[:33], whole[41:-16], whole[-12:]
    chunks = [png_chunk(b"IDAT", data[start : start + 100]) for start in range(0, len(data), 100)]
    assert digest(header + b"".join(chunks) + end) == digest(whole)


def test_simple_and_extended_webp_agree(samples):
    extended = encoded(clouds(0, (48, 32)), "WEBP", xmp=b"<x/>")
    assert b"VP8X" in extended and b"VP8X" not in samples["lossy.webp"]
    assert digest(extended) == digest(samples["lossy.webp"])


def test_tiff_and_bigtiff_agree(samples):
    tifffile.imwrite("small.tif", np.asarray(clouds(0, (48, 32))), rowsperstrip=4)
    assert image_digest(Path("small.tif")) == digest(samples["big.btf"])


def test_a_dng_is_its_sensors_data():
    first, second = dng("a.dng", clouds(0)), dng("b.dng", clouds(1, (64, 48)), 6, b"<x/>")
    assert image_digest(first) == image_digest(second)
    grey = np.full(800, 20000, np.uint16).tobytes()
    assert digest(first.read_bytes().replace(grey, bytes(len(grey)), 1)) != image_digest(first)


@pytest.mark.parametrize("make", [orf, cr2, rw2, raf, cr3, heif])
def test_only_the_full_size_image_counts(make):
    assert digest(make(b"aaaa", b"1111")) == digest(make(b"aaaa", b"2222"))
    assert digest(make(b"aaaa", b"1111")) != digest(make(b"aaab", b"1111"))


def test_the_size_of_a_heif_image_counts():
    assert digest(heif(b"aaaa", width=2)) != digest(heif(b"aaaa", width=3))


PINNED = {
    "jpeg": b"\xff\xd8\xff\xe1\0\x03x\xff\xdb\0\x03q\xff\xda\0\x03sa\xff\0b\xff\xd0c\xff\xd9",
    "png": b"\x89PNG\r\n\x1a\n\0\0\0\1IHDRh....\0\0\0\1PLTEp....\0\0\0\2IDATab....\0\0\0\0IEND....",
    "webp": b"RIFF\x18\0\0\0WEBPALPH\1\0\0\0a\0VP8 \2\0\0\0bc",
    "gif": b"GIF89a\1\0\1\0\x80\0\0rgbRGB!\xf9\4\1\0\0\0\0,\0\0\0\0\1\0\1\0\0\2\2D\1\0;",
    "orf": orf(b"orf.", b"view"),
    "cr2": cr2(b"cr2.", b"view"),
    "rw2": rw2(b"rw2.", b"view"),
    "raf": raf(b"raf.", b"view"),
    "cr3": cr3(b"cr3.", b"view"),
    "heif": heif(b"data"),
    "other": b"abc",
}


def test_digests_never_change():
    """Libraries store them. If this fails, mend the code and leave these values alone."""
    assert {name: digest(data) for name, data in PINNED.items()} == {
        "jpeg": "52f3db07f21f4acc40f48137543ddedbcbe78bc94d24b2be87061b06c08d72af",
        "png": "632bf54f6a88d1919802e77318be894a36101ef48f10e97eeb27140649964a90",
        "webp": "93fbf66f2a75124ae5c44aace98950155b77bd22f0b46d82911638e14ac86f6b",
        "gif": "090fc6ff064c5fc0e98ec5f59a135fbad058b8e7fc9a1b813f7a37f2179645db",
        "orf": "baabc73980b0d270bdb57133a63ff5d4d4a7d780e5828ec672ef1867f8a587f3",
        "cr2": "d567b4bb12a2aac2785f8630536fd3dcc2b8b3f7260bd83c4056410972b8d886",
        "rw2": "b3e8df569759f223ab64daa744f206d3e7b0dfd58f8f9edd5d642ea564dbdf1e",
        "raf": "3cc4e1dd3f900708cf5d4d963e7af0b09c89fdeffc73b75c7d84cf77c65ce8f1",
        "cr3": "84258f8e36e48af7f73ef9e4ac6f68c3a76efc44d278e9370518da0960934dc8",
        "heif": "3b6e438ced6d49cbcdbbc476091bb7223c9b5ed5a1fe2d21d58735fe7e4cf841",
        "other": "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
    }


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(b"", id="empty"),
        pytest.param(encoded(clouds(0, (4, 4)), "BMP"), id="another format"),
        pytest.param(b"\xff\xd8\xff\xe1\0\x03x\xff\xd9", id="no scan"),
        pytest.param(PINNED["png"][:-17], id="cut short"),
        pytest.param(b"II*\0\x08\0\0\0" + ifd({273: 0, 279: 4}, 8), id="a loop of directories"),
        pytest.param(b"II*\0\x08\0\0\0" + ifd({273: 0, 279: 2**32 - 1}), id="a strip too long"),
        pytest.param(b"II*\0\x08\0\0\0" + ifd({254: 1, 273: 0, 279: 4}), id="only a preview"),
        pytest.param(b"II+\0\x08\0\0\0\x10" + bytes(7) + b"\xff" * 40, id="too many entries"),
        pytest.param(heif(b"data", derived_from=1), id="a loop of items"),
    ],
)
def test_other_and_damaged_files_are_hashed_whole(data):
    assert digest(data) == hashlib.sha256(data).hexdigest()


def test_truncated_and_mutated_files_get_a_digest(samples):
    """A digest that survives the damage must be the original's, never another picture's."""
    originals = [*samples.values(), *PINNED.values()]
    owners = {digest(data): data for data in originals}
    chance = random.Random(0)
    for original in originals:
        for _ in range(60):
            data = bytearray(original)
            for _ in range(chance.randrange(4)):
                place = chance.randrange(min(len(data), chance.choice([32, 400, len(data)])))
                data[place] = chance.choice([0, 1, 255, chance.randrange(256)])
            if chance.random() < 0.3:
                del data[chance.randrange(len(data)) :]
            assert owners.get(digest(data), original) == original


def test_only_regular_files_are_read():
    os.mkfifo("pipe.jpg")
    for name in ("pipe.jpg", "missing.jpg", "."):
        with pytest.raises(OSError):
            image_digest(Path(name))


def test_it_imports_no_torch():
    code = "import sys, eventrec.photos.identity; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
