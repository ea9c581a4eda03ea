"""A small archive whose photos carry metadata as cameras, catalogues and photo desks leave it."""

from pathlib import Path

from catalogue import Fact

from helpers import clouds, dng, exiftool

CATALOGUED = (
    "-XMP:Rating=4",
    "-XMP:Label=Red",
    "-XMP:Title=Final",
    "-XMP:Description=Lane four",
    "-XMP:Creator=Ann Desk",
    "-XMP:Rights=The Desk",
    "-XMP:Credit=Agency",
    "-XMP:Subject=Mine",
    "-DateTimeOriginal=2019:05:14 15:30:12",
)
PHOTOS = {
    "captioned.jpg": (
        "-Rating=4",
        "-XMP:Label=Red",
        "-XMP:Title=Final",
        "-XMP:Description=Lane four",
        "-Artist=Desk",
        "-Copyright=Desk",
        "-IPTC:City=Bonn",
    ),
    "catalogued.jpg": CATALOGUED,
    "catalogued.png": CATALOGUED,
    "catalogued.tif": CATALOGUED,
    # Without its colours, darktable develops a raw file differently each time.
    "catalogued.dng": (*CATALOGUED, "-ColorMatrix1=1 0 0 0 1 0 0 0 1", "-AsShotNeutral=1 1 1"),
    "no-xmp.jpg": (
        "-EXIF:Rating=3",
        "-EXIF:ImageDescription=Exif caption",
        "-EXIF:Artist=Exif artist",
        "-EXIF:Copyright=Exif copyright",
        "-IPTC:ObjectName=Wire title",
        "-IPTC:Headline=Wire headline",
        "-IPTC:Caption-Abstract=Wire caption",
        "-IPTC:By-line=Wire author",
        "-IPTC:CopyrightNotice=Wire copyright",
        "-IPTC:Credit=Wire credit",
        "-IPTC:Source=Wire source",
        "-IPTC:City=Bonn",
        "-IPTC:Country-PrimaryLocationName=Germany",
        "-IPTC:Keywords=Mine",
        "-IPTC:Keywords=Pool",
    ),
    "exif-only.jpg": (
        "-EXIF:Rating=2",
        "-EXIF:ImageDescription=Exif caption",
        "-EXIF:UserComment=Exif comment",
        "-EXIF:Artist=Exif artist",
        "-EXIF:Copyright=Exif copyright",
    ),
    "latin-1.jpg": (
        "-IPTC:Caption-Abstract=Grüße aus Köln",
        "-IPTC:By-line=Jürgen",
        "-IPTC:Keywords=Köln",
    ),
    "utf-8.jpg": (
        "-IPTC:CodedCharacterSet=UTF8",
        "-IPTC:Caption-Abstract=Grüße aus Köln",
        "-IPTC:By-line=Jürgen",
        "-IPTC:Keywords=Köln",
    ),
    "turned.jpg": (
        "-Make=Canon",
        "-Model=Canon EOS 40D",
        "-Orientation#=6",
        "-DateTimeOriginal=2019:05:14 15:30:12",
        "-CreateDate=2019:05:14 15:30:12",
        "-GPSLatitude=50.73",
        "-GPSLatitudeRef=N",
        "-GPSLongitude=7.1",
        "-GPSLongitudeRef=W",
        "-GPSAltitude=60",
    ),
    "unicode.jpg": (
        "-XMP:Rating=5",
        "-XMP:Description=Été à 東京",
        "-XMP:Subject=東京",
        "-XMP:HierarchicalSubject=Orte|東京",
    ),
    "rejected.jpg": ("-XMP:Rating=-1", "-XMP-digiKam:ColorLabel=4", "-XMP-digiKam:PickLabel=1"),
    "bare.jpg": (),
}
EVENTS = dict.fromkeys(PHOTOS, "swimming") | {
    "unicode.jpg": "fête 祭り",
    "latin-1.jpg": "fête 祭り",
}
# Where Exif and IPTC disagree, so do the two programs. A sidecar has room for one value: IPTC's.
RIVALS = {
    Fact("no-xmp.jpg", "caption", "Exif caption"): Fact("no-xmp.jpg", "caption", "Wire caption"),
    Fact("no-xmp.jpg", "creator", "Exif artist"): Fact("no-xmp.jpg", "creator", "Wire author"),
}


def make_archive(folder: Path) -> None:
    folder.mkdir(parents=True)
    commands = []
    for seed, (name, fields) in enumerate(PHOTOS.items()):
        photo = folder / name
        if photo.suffix == ".dng":
            dng(photo, clouds(seed))
        else:
            clouds(seed).save(photo)
        if fields:
            commands += [*fields, photo, "-execute"]
    exiftool(*commands[:-1], "-common_args", "-overwrite_original")


def our_keywords() -> set[Fact]:
    return {Fact(photo, "keyword", f"Events/{event}") for photo, event in EVENTS.items()}


def without_flat_repeats(shown: set[Fact], expected: set[Fact]) -> set[Fact]:
    """IPTC has no levels, so darktable also shows each level of an embedded keyword alone."""
    keywords = (fact for fact in expected if fact.field == "keyword")
    levels = {Fact(k.photo, "keyword", name) for k in keywords for name in k.value.split("/")}
    return shown - (levels - expected)


def check(shown: set[Fact], expected: set[Fact]) -> None:
    """Nothing is lost, and no keyword is made up. A field that was empty may now be filled."""
    lost = {fact for fact in expected - shown if RIVALS.get(fact) not in shown}
    # darktable and digiKam garble this photo's own keyword, but not eventrec's copy of it.
    extra = shown - expected - {Fact("latin-1.jpg", "keyword", "Köln")}
    invented = {fact for fact in extra if fact.field == "keyword"}
    lines = [f"lost: {fact}" for fact in sorted(lost)]
    lines += [f"invented: {fact}" for fact in sorted(invented)]
    assert not lines, "\n".join(lines)
