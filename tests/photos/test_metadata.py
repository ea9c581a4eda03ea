"""Capture times, places and keywords, against ExifTool."""

import io
import json
import random
import shutil
import struct
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from PIL import Image, ImageFile, PngImagePlugin
from PIL.ExifTags import GPS, IFD, Base

from eventrec.photos.metadata.capture import Capture
from eventrec.photos.metadata.read import (
    Metadata,
    companions,
    read_captures,
    read_companions,
    read_inside,
    with_companions,
)
from helpers import clouds, dng

needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="needs ExifTool")


def completed(inside, photo, names):
    return with_companions(inside, photo, read_companions(photo, names))


def at(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())


TAKEN = at("2019-05-14 15:30:12")
NOTHING = Metadata(Capture(), [], 1)
TAGS = (
    *("-EXIF:DateTimeOriginal=2019:05:14 15:30:12", "-EXIF:OffsetTimeOriginal=-03:30"),
    *("-EXIF:GPSLatitude=33.5", "-EXIF:GPSLatitudeRef=S"),
    *("-EXIF:GPSLongitude=70.25", "-EXIF:GPSLongitudeRef=W"),
    *("-EXIF:Make=Toy", "-EXIF:Model=Camera", "-XMP:HierarchicalSubject=Events|Fête"),
)
TAGGED = Capture(TAKEN, TAKEN + 12_600, -33.5, -70.25, "Toy Camera")


def exiftool(*arguments):
    done = subprocess.run(["exiftool", "-q", *map(str, arguments)], capture_output=True, check=True)
    return done.stdout


def photo(name, *tags):
    picture = clouds(0, (64, 48))
    if name.endswith(".dng"):
        dng(name, picture)
    else:
        picture.save(name)
    if tags:
        exiftool("-overwrite_original", *tags, name)
    return Path(name)


def takeout(name, utc, **more):
    Path(name).write_text(json.dumps({"photoTakenTime": {"timestamp": str(utc)}, **more}))


@needs_exiftool
def test_real_files_read_as_in_exiftool(shared):
    asked = ("-DateTimeOriginal", "-OffsetTimeOriginal", "-Model", "-EXIF:Orientation")
    rows = json.loads(exiftool("-r", "-j", "-n", *asked, shared / "formats"))
    dated = 0
    for row in rows:
        path = Path(row["SourceFile"])
        found = read_inside(path)
        if path.suffix != ".avif":  # which is turned by a box of its own
            assert found.orientation == row.get("Orientation", 1), path
        if path.name == "sony-powershota5.jpg":  # it has Canon's CIFF of 1998 in place of EXIF
            continue
        assert found.capture.camera.endswith(row.get("Model", "").strip()), path
        local = utc = None
        if text := row.get("DateTimeOriginal"):
            text = text.replace(":", "-", 2)
            local, dated = at(text), dated + 1
            if zone := row.get("OffsetTimeOriginal"):
                utc = datetime.fromisoformat(text + zone).timestamp()
        assert (found.capture.local, found.capture.utc) == (local, utc), path
    assert dated >= 15


@needs_exiftool
@pytest.mark.parametrize("suffix", ["jpg", "tif", "png", "webp", "heic", "avif", "dng"])
def test_each_format_is_read_without_decoding(suffix, monkeypatch):
    path = photo(f"a.{suffix}", *TAGS)
    decoded = []
    with Image.open(path) as image:
        for kind in (type(image), ImageFile.ImageFile):
            monkeypatch.setattr(kind, "load", decoded.append)
    assert read_inside(path) == Metadata(TAGGED, [("Events", "Fête")], 1)
    assert not decoded


def tiff(tags):
    exif = Image.Exif()
    exif.update(tags)
    return exif.tobytes().removeprefix(b"Exif\0\0")


@pytest.mark.parametrize("suffix", ["nef", "orf", "rw2", "raf", "mrw", "cr3"])
def test_raw_files_that_pillow_does_not_open(suffix):
    main = {Base.Make: "Toy", Base.Model: "Camera", Base.Orientation: 6}
    times = {Base.DateTimeOriginal: "2019:05:14 15:30:12", Base.OffsetTimeOriginal: "-03:30"}
    gps = {GPS.GPSLatitude: (33.0, 30.0, 0.0), GPS.GPSLatitudeRef: "S"}
    gps |= {GPS.GPSLongitude: (70.0, 15.0, 0.0), GPS.GPSLongitudeRef: "W"}
    whole = tiff(main | {IFD.Exif: times, IFD.GPSInfo: gps})
    place = Image.Exif()
    place.load(whole)
    directory = struct.pack(">I", place[IFD.GPSInfo])
    boxes = {b"CMT1": tiff(main), b"CMT2": tiff(times), b"CMT4": whole[:4] + directory + whole[8:]}
    data = {
        "nef": whole,
        "orf": whole[:2] + b"OR" + whole[4:],
        "rw2": whole[:2] + b"\0U" + whole[4:],
        "raf": b"FUJIFILMCCD-RAW ".ljust(148, b"\0") + b"\xff\xd8\xff\xe1\0\0Exif\0\0" + whole,
        "mrw": b"\0MRM\0\0\0\0\0TTW\0\0\0\0" + whole,
        "cr3": b"\0\0\0\x0cftypcrx "
        + b"".join(struct.pack(">I", len(box) + 8) + name + box for name, box in boxes.items()),
    }[suffix]
    path = Path(f"a.{suffix}")
    path.write_bytes(data)
    assert read_inside(path) == Metadata(TAGGED, [], 6)
    assert path.read_bytes() == data


def test_a_pngs_metadata_may_follow_its_pixels():
    data, chunk = photo("a.png").read_bytes(), io.BytesIO()
    PngImagePlugin.putchunk(chunk, b"eXIf", tiff({Base.DateTimeOriginal: "2019:05:14 15:30:12"}))
    Path("a.png").write_bytes(data[:-12] + chunk.getvalue() + data[-12:])
    assert read_inside(Path("a.png")).capture.local == TAKEN


@needs_exiftool
@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        (["-XMP:DateCreated=2019:05:14 15:30:12+02:00"], Capture(TAKEN, TAKEN - 7200)),
        ([TAGS[0], "-XMP:DateCreated=2001:01:01 10:00:00"], Capture(TAKEN)),
        (
            [TAGS[0], "-GPSDateStamp=2019:05:14", "-GPSTimeStamp=13:28:40"],
            Capture(TAKEN, TAKEN - 7200),
        ),
        (["-EXIF:ModifyDate=2019:05:14 15:30:12", "-CreateDate=2019:05:14 15:30:12"], Capture()),
        (["-EXIF:DateTimeOriginal#=0000:00:00 00:00:00"], Capture()),
        (["-EXIF:DateTimeOriginal#=0001:01:01 00:00:00"], Capture()),
        (["-EXIF:GPSLatitude=0", "-EXIF:GPSLongitude=0"], Capture()),
    ],
)
def test_which_tags_count(tags, expected):
    assert read_inside(photo("a.jpg", *tags)).capture == expected


@needs_exiftool
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["jpg", "tif", "png", "webp", "heic", "dng", "gif"])
def test_damaged_metadata_raises_nothing(suffix):
    path = photo(f"a.{suffix}", *TAGS)
    data, rng = path.read_bytes(), random.Random(0)
    for _ in range(150):
        damaged = bytearray(data[: rng.choice([300, 900, 8000, 8000])])
        for _ in range(8):
            damaged[rng.randrange(min(len(damaged), 900))] = rng.randrange(256)
        path.write_bytes(damaged)
        assert 1 <= read_inside(path).orientation <= 8
    path.write_bytes(b"")
    assert read_inside(path) == NOTHING
    with pytest.raises(FileNotFoundError):
        read_inside(Path("absent.jpg"))


LONG = "Screenshot_20190514-153012_Some Long Application"


@pytest.mark.parametrize(
    ("name", "companion"),
    [
        ("a.jpg", "a.jpg.xmp"),
        ("a.b.NEF", "a.b.XMP"),
        ("a.jpg", "a.jpg.json"),
        ("a.jpg", "a.json"),
        ("a.jpg", "a.jpg.supplemental-metadata.json"),
        ("PXL_20190514_153012345.MP.jpg", "PXL_20190514_153012345.MP.jpg.supplemental-met.json"),
        (f"{LONG}.jpg", f"{LONG[:46]}.json"),
        ("a(1).jpg", "a.jpg(1).json"),
        ("a(1).jpg", "a(1).jpg.json"),
        ("a(12).jpg", "a.jpg.supplemental-metadata(12).json"),
        ("a-edited.jpg", "a.jpg.supplemental-metadata.json"),
        ("a-bearbeitet(1).jpg", "a.jpg(1).json"),
        ("a(1)-edited.jpg", "a.jpg(1).json"),
        (f"{LONG}(1).jpg", f"{LONG[:46]}(1).json"),
    ],
)
def test_companions_are_found_by_name(name, companion):
    others = {name, "b.xmp", "a.png.xmp", "a.png.json", "a.jpg(2).json", "metadata.json"}
    assert companions(name, others | {companion}) == [companion]
    assert companions(name, others) == []


def test_a_numbered_photo_does_not_take_the_first_ones_file():
    assert companions("a(1).jpg", {"a.jpg.json", "a.json", "a.xmp"}) == []
    both = {f"{LONG[:46]}.json", f"{LONG[:46]}(1).json"}
    assert companions(f"{LONG}(1).jpg", both) == [f"{LONG[:46]}(1).json"]


@needs_exiftool
def test_a_sidecar_corrects_the_photo_and_adds_keywords():
    inside = Metadata(TAGGED, [("Wedding",), ("Anna",)], 6)

    def with_sidecar(*tags):
        Path("a.xmp").unlink(missing_ok=True)
        exiftool(*tags, "a.xmp")
        return completed(inside, Path("a.jpg"), ["a.xmp"])

    moved = ("-XMP:GPSLatitude=48.5", "-XMP:GPSLongitude=-2.25")
    redated = "-XMP:DateTimeOriginal=1965:06:01 10:00:00"
    assert with_sidecar(*moved, redated, "-HierarchicalSubject=Events|Wedding") == Metadata(
        Capture(at("1965-06-01 10:00"), None, 48.5, -2.25, "Toy Camera"),
        [("Events", "Wedding"), ("Anna",)],
        6,
    )
    assert with_sidecar("-XMP:DateTimeOriginal=2019:05:14 15:30:12") == inside
    assert with_sidecar("-XMP:DateCreated=2019:05:14") == inside
    assert with_sidecar(redated, "-SidecarForExtension=NEF") == inside


def test_takeout_gives_the_time_and_place():
    def read(capture):
        return completed(Metadata(capture, [], 1), Path("a.jpg"), ["a.json"]).capture

    nowhere, paris = {"latitude": 0.0, "longitude": 0.0}, {"latitude": 48.9, "longitude": 2.3}
    takeout("a.json", TAKEN - 7200, geoData=nowhere, geoDataExif=paris)
    assert read(Capture()) == Capture(None, TAKEN - 7200, 48.9, 2.3)
    assert read(Capture(TAKEN)) == Capture(TAKEN, TAKEN - 7200, 48.9, 2.3)
    assert read(Capture(TAKEN, TAKEN - 3600)).utc == TAKEN - 3600
    assert read(Capture(at("2000-01-01"))) == Capture(None, TAKEN - 7200, 48.9, 2.3)


@pytest.mark.parametrize(
    "data", [b"", b"[]", b"\xff", b"<a>", b'{"photoTakenTime": {"timestamp": "1e18"}}']
)
def test_a_damaged_companion_is_passed_over(data):
    Path("a.json").write_bytes(data)
    Path("a.xmp").write_bytes(data)
    assert completed(NOTHING, Path("a.jpg"), ["a.json", "a.xmp", "gone.xmp"]) == NOTHING


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("IMG_20190514_153012.jpg", Capture(TAKEN)),
        ("20190514153012.jpg", Capture(TAKEN)),
        ("2019-05-14 15.30.12-1.jpg", Capture(TAKEN)),
        ("Screenshot 2019-05-14 at 3.30.12\u202fPM.png", Capture(TAKEN)),
        ("PXL_20190514_153012345.jpg", Capture(utc=TAKEN)),
        ("IMG-20190514-WA0003.jpg", Capture(at("2019-05-14 12:00"))),
        ("IMG_20191340_153012.jpg", Capture()),
        ("12019051412_0a1b2c.jpg", Capture()),
        ("ab20190514cdef0123456789abcdef01.jpg", Capture()),
        ("DSC_2019.jpg", Capture()),
    ],
)
def test_a_name_is_the_last_resort(name, expected):
    assert completed(NOTHING, Path(name), []).capture == expected
    assert completed(Metadata(Capture(5), [], 1), Path(name), []).capture == Capture(5)


def test_captures_come_from_all_sources_but_never_from_a_files_dates():
    paths = [photo("a.jpg"), photo("b.jpg"), photo("IMG_20190514_153012.jpg"), Path("no/c.jpg")]
    takeout("a.jpg.json", TAKEN)
    assert read_captures(paths) == [Capture(utc=TAKEN), Capture(), Capture(TAKEN), Capture()]


def test_reading_metadata_does_not_import_torch():
    code = "import sys, eventrec.photos.metadata.read; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
