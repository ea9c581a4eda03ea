import io
import os
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, ImageOps

from eventrec import decode
from eventrec.photos.decode import BrokenPhoto


def quadrants(size=(64, 48)):
    corners = np.uint8([[[220, 30, 30], [30, 220, 30]], [[30, 30, 220], [230, 230, 230]]])
    return Image.fromarray(corners).resize(size, Image.Resampling.NEAREST)


def distance(a, b):
    return np.abs(np.asarray(a, dtype=float) - np.asarray(b, dtype=float)).mean()


@pytest.mark.parametrize("suffix", ["JPG", "png", "Tiff", "webp", "bmp", "gif", "avif", "heic"])
def test_each_format(suffix, tmp_path):
    quadrants().save(path := tmp_path / f"f\u00eate \u796d.{suffix}")
    assert distance(decode(path), quadrants()) < 6


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation(suffix, orientation, tmp_path):
    stored = quadrants()
    stored.getexif()[0x0112] = orientation
    stored.save(path := tmp_path / f"a.{suffix}", exif=stored.getexif().tobytes())
    assert distance(decode(path), ImageOps.exif_transpose(stored)) < 6


@pytest.mark.parametrize(
    ("suffix", "values"),
    [
        ("png", np.uint16([[0, 32896, 65535]])),
        ("tif", np.uint16([[0, 32896, 65535]])),
        ("tif", np.array([[0, 32896, 65535]], ">u2")),
        ("tif", np.float32([[0, 0.502, 1]])),
    ],
)
def test_deep_grey_is_scaled_not_clipped(suffix, values, tmp_path):
    Image.fromarray(values).save(path := tmp_path / f"a.{suffix}")
    assert np.asarray(decode(path))[0].tolist() == [[0] * 3, [128] * 3, [255] * 3]


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_shows_white(mode, tmp_path):
    image = Image.fromarray(np.uint8([[[0, 0, 0, 0], [0, 0, 0, 255]]]))
    image.convert(mode).save(path := tmp_path / "a.png")
    assert np.asarray(decode(path))[0].tolist() == [[255] * 3, [0] * 3]


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_cmyk_without_a_profile(suffix, tmp_path):
    quadrants().convert("CMYK").save(path := tmp_path / f"a.{suffix}")
    assert distance(decode(path), quadrants()) < 6


def test_a_profile_is_applied_and_a_damaged_one_ignored(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    for profile, wanted in ((swapped, (0, 0, 255)), (b"damaged", (255, 0, 0))):
        Image.new("RGB", (4, 4), "red").save(path := tmp_path / "a.png", icc_profile=profile)
        assert distance(decode(path), Image.new("RGB", (4, 4), wanted)) < 1


def test_damaged_exif_keeps_the_photo(tmp_path):
    quadrants().save(path := tmp_path / "a.webp", exif=b"Exif\0\0not a TIFF header")
    assert distance(decode(path), quadrants()) < 6


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_large_photo_is_decoded_small(suffix, tmp_path):
    quadrants((3000, 2200)).save(path := tmp_path / f"a.{suffix}")
    photo = decode(path, 256)
    assert 256 <= photo.height < 1024
    assert distance(photo, quadrants(photo.size)) < 3


def test_heic_is_read_by_a_libheif_without_cve_2026_84383(tmp_path):
    quadrants().save(path := tmp_path / "a.heic")
    with Image.open(path) as image:
        assert isinstance(image, pillow_heif.HeifImageFile)
    assert tuple(map(int, pillow_heif.libheif_version().split("."))) >= (1, 23, 4)


def test_a_heics_thumbnail_is_taken_if_it_is_large_enough(tmp_path):
    quadrants((640, 480)).save(path := tmp_path / "a.heic", thumbnails=[320])
    assert decode(path, 256, 224).size == decode(path, 240).size == (320, 240)
    assert decode(path, 256).size == decode(path).size == (640, 480)


@pytest.mark.parametrize("name", ["iphone_13_pro_max.HEIC", "IMG_5195.HEIC"])
def test_an_iphones_thumbnail_shows_the_same_picture(shared, name):
    path = shared / "formats/heic" / name
    small, whole = (np.asarray(decode(path, side).resize((32, 32)), float) for side in (224, 1024))
    assert np.abs(small - whole).mean() < 3


@pytest.mark.parametrize("kept", [0, 0.02, 0.7])
def test_a_cut_file_is_broken_not_blank(kept, example, tmp_path):
    whole = (example / "val/parade/00.jpg").read_bytes()
    (path := tmp_path / "a.jpg").write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(BrokenPhoto):
        decode(path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(path := tmp_path / "a.jpg")
    with pytest.raises(BrokenPhoto, match="regular file"):
        decode(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    Image.new("L", (1, 1)).save(buffer := io.BytesIO(), "PNG")
    png = buffer.getvalue()
    header = b"IHDR" + struct.pack(">II", 20_000, 20_000) + png[24:29]
    huge = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    (path := tmp_path / "a.png").write_bytes(huge)
    with pytest.raises(BrokenPhoto, match="300 megapixels"):
        decode(path)


def test_every_sample_file_is_read(shared):
    files = [path for path in (shared / "formats").rglob("*") if path.is_file()]
    assert len(files) > 70
    for path in files:
        photo = decode(path, 256)
        assert photo.mode == "RGB", path
        assert np.asarray(photo).std() > 5, path


@pytest.mark.parametrize(
    ("pattern", "upright"),
    [
        ("orientation/*.jpg", "orientation/Landscape_1.jpg"),
        ("avif/kimono.*.avif", "avif/kimono.avif"),
    ],
)
def test_turned_sample_files_come_out_alike(pattern, upright, shared):
    wanted = decode(shared / "formats" / upright, 128)
    for path in (shared / "formats").glob(pattern):
        assert distance(decode(path, 128), wanted) < 5, path


def test_sample_pngs_agree_across_depths(shared):
    """PngSuite draws one picture in each of these forms, on a transparent ground."""
    pngs = shared / "formats/png"
    for name in ("tbbn2c16", "tbgn2c16", "tbrn2c08", "tbwn3p08", "tp1n3p08"):
        assert distance(decode(pngs / f"{name}.png"), decode(pngs / "tbbn3p08.png")) < 3, name
    grey = decode(pngs / "tbbn3p08.png").convert("L")
    for name in ("tbbn0g04", "tbwn0g16"):
        assert distance(decode(pngs / f"{name}.png").convert("L"), grey) < 8, name
