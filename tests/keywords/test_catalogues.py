"""A new sidecar hides nothing, and each catalogue gets the names and fields that it reads."""

import json
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from eventrec.photos.metadata.xmp import Packet
from helpers import dng, exiftool, needs_exiftool, shaded

pytestmark = needs_exiftool
CAPTIONED = {
    "XMP:Rating": 4,
    "XMP:Label": "Red",
    "XMP:Title": "Final",
    "XMP:Description": "Lane four",
    "EXIF:Artist": "Zoë",
    "EXIF:Copyright": "Desk",
    "IPTC:City": "Köln",
    "IPTC:Credit": "Agency",
    "IPTC:Keywords": "Mine",
}
SEEN = {
    **{"Rating": 4, "Label": "Red", "Title": "Final", "Description": "Lane four"},
    **{"Creator": ["Zoë"], "Rights": "Desk", "City": "Köln", "Credit": "Agency"},
    "Subject": ["Mine", "red"],
}


def xmp(path):
    (found,) = json.loads(exiftool("-j", "-struct", "-XMP:all", "-Warning", path))
    assert "Warning" not in found
    return found


def names():
    return sorted(os.listdir("p"))


def subject(path):
    return Packet.parse(Path(path).read_bytes()).values("dc:subject")


def red(name):
    if name.endswith((".dng", ".nef")):
        Path("p").mkdir(exist_ok=True)
        return dng(Path("p", name), Image.new("RGB", (400, 300), "red"))
    return shaded(f"p/{name}")


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.dng"])
def test_a_new_sidecar_carries_what_the_photo_has(cli, colours, name):
    exiftool(*(f"-{tag}={value}" for tag, value in CAPTIONED.items()), photo := red(name))
    cli("tag", "p", *colours)
    assert SEEN.items() <= xmp(f"{photo}.xmp").items()
    cli("tag", "p", "--remove")
    assert names() == [name]


def test_exif_and_structures_are_carried_but_not_what_would_edit_the_photo(cli, colours):
    region = "-RegionInfo={RegionList=[{Name=Zoë,Type=Face,Area={X=0.5,Y=0.5}}]}"
    exif = ("-EXIF:Rating=2", "-EXIF:UserComment=Grüße", "-XPKeywords=One;Two")
    edits = ("-XMP-tiff:Orientation#=6", "-XMP-crs:Exposure2012=1")
    caption = "-EXIF:ImageDescription=OLYMPUS DIGITAL CAMERA"
    exiftool(region, *exif, *edits, caption, photo := red("a.jpg"))
    cli("tag", "p", *colours)
    found = xmp("p/a.jpg.xmp")
    assert found["RegionInfo"] == xmp(photo)["RegionInfo"]
    assert (found["Rating"], found["UserComment"]) == (2, "Grüße")
    assert found["Subject"] == ["One", "Two", "red"]
    assert not {"Orientation", "Exposure2012", "ImageDescription"} & found.keys()


def test_copies_follow_the_photo_unless_they_were_changed_in_the_sidecar(cli, colours):
    start = ("-XMP:Rating=4", "-XMP:Title=A", "-XMP:Label=Red", "-XMP:City=Bonn", "-Subject=Old")
    exiftool(*start, photo := red("a.jpg"))
    cli("tag", "p", *colours)
    exiftool("-XMP:Title=Mine", "-XMP:City=", "p/a.jpg.xmp")  # which writes all of it anew
    edits = ("-XMP:Rating=1", "-XMP:Title=B", "-XMP:Label=", "-XMP:Credit=Desk", "-Subject=New")
    exiftool(*edits, photo)
    assert cli("tag", "p", *colours).out == "update\tred\tp/a.jpg.xmp\n"
    found = xmp("p/a.jpg.xmp")
    assert (found["Rating"], found["Title"], found["Credit"]) == (1, "Mine", "Desk")
    assert not {"Label", "City"} & found.keys()
    assert found["Subject"] == found["TagsList"] == ["red", "New"]
    assert cli("tag", "p", *colours).out == ""

    cli("tag", "p", "--remove")  # the sidecar has the user's title, so it stays and hides nothing
    found = xmp("p/a.jpg.xmp")
    assert (found["Rating"], found["Title"], found["Subject"]) == (1, "Mine", ["New"])
    assert b"eventrec" not in Path("p/a.jpg.xmp").read_bytes()


def test_a_copied_date_doesnt_overrule_the_photos(cli, colours):
    dates = ("-EXIF:DateTimeOriginal=2019:05:14 12:00:00", "-XMP:DateCreated=2001:01:01 12:00:00")
    exiftool(*dates, red("a.jpg"))
    cli("tag", "p", *colours)
    assert "DateCreated" in xmp("p/a.jpg.xmp")
    assert "2019" in cli("occasions", "p", *colours, "--format", "jsonl").out


def test_a_sidecar_with_only_keywords_from_an_earlier_release_gains_its_copies(cli, colours):
    exiftool("-XMP:Rating=4", red("a.jpg"))
    packet = Packet.parse()
    packet.add("dc:subject", "red")
    packet.add("eventrec:Added", '["a.jpg", "dc:subject", "red"]')
    packet.add("eventrec:Created", '["dc:subject", []]')
    Path("p/a.jpg.xmp").write_bytes(bytes(packet))
    cli("tag", "p", *colours)
    assert xmp("p/a.jpg.xmp")["Rating"] == 4
    cli("tag", "p", "--remove")
    assert names() == ["a.jpg"]


def test_the_raw_file_is_followed_in_a_shared_sidecar(cli, colours):
    exiftool("-XMP:Rating=1", "-Subject=Jpeg", red("a.jpg"))
    exiftool("-XMP:Rating=5", "-Subject=Raw", red("a.dng"))
    Path("p/a.dng").rename("p/a.nef")  # so that it comes second
    cli("tag", "p", *colours, "--adobe")
    found = xmp("p/a.xmp")
    assert (found["Rating"], sorted(found["Subject"])) == (5, ["Jpeg", "Raw", "red"])
    Path("p/a.xmp").touch()
    assert cli("tag", "p", *colours, "--adobe").out == ""
    cli("tag", "p", "--remove")
    assert names() == ["a.jpg", "a.nef"]


@pytest.mark.parametrize(
    ("program", "sidecar", "fields", "words"),
    [
        ("lightroom", "a.xmp", "Subject HierarchicalSubject", "add --embed"),
        ("digikam", "a.jpg.xmp", "Subject HierarchicalSubject TagsList", "Read from sidecar"),
        ("darktable", "a.jpg.xmp", "Subject HierarchicalSubject", "updated XMP"),
        ("immich", "a.jpg.xmp", "Subject HierarchicalSubject TagsList", "Sidecar Metadata"),
        ("photoprism", "a.jpg.xmp", "Subject", "Rescan"),
    ],
)
def test_each_catalogue_gets_its_name_and_fields(cli, colours, program, sidecar, fields, words):
    red("a.jpg")
    assert words in cli("tag", "p", *colours, "--for", program).err.splitlines()[-1]
    assert names() == ["a.jpg", sidecar]
    assert [name for name, value in xmp(f"p/{sidecar}").items() if value == ["red"]] == (
        fields.split()
    )
    is_ordered = b"<dc:subject><rdf:Seq>" in Path("p", sidecar).read_bytes()
    assert is_ordered == (program == "photoprism")
    Path("p", sidecar).touch()
    assert cli("tag", "p", *colours).out == ""  # leaving out the flag changes nothing
    cli("tag", "p", "--remove")
    assert names() == ["a.jpg"]


def test_adobe_names_are_made_after_a_plain_run_with_what_the_first_sidecar_has(cli, colours):
    red("a.jpg")
    cli("tag", "p", *colours)
    exiftool("-XMP:Rating=3", "-Subject+=Anna", "p/a.jpg.xmp")
    assert "create\tred\tp/a.xmp\n" in cli("tag", "p", *colours, "--adobe").out
    found = xmp("p/a.xmp")
    assert (found["Rating"], found["Subject"]) == (3, ["Anna", "red"])
    assert cli("tag", "p", *colours, "--adobe").out == ""
    cli("tag", "p", "--remove")
    assert names() == ["a.jpg", "a.jpg.xmp"]


def test_darktables_duplicates_get_the_keyword(cli, colours):
    red("a.jpg")
    for sidecar, source in (("a_01.jpg.xmp", "a.jpg"), ("a_02.jpg.xmp", "a_02.jpg")):
        packet = Packet.parse()
        packet.add("xmpMM:DerivedFrom", source)
        Path("p", sidecar).write_bytes(bytes(packet))
    cli("tag", "p", *colours)
    assert [subject(f"p/{name}") for name in names()[1:]] == [["red"], ["red"], []]


def test_embedding_keeps_the_photo_in_the_library_and_is_undone(cli, colours):
    photo, raw = red("a.jpg"), red("b.nef")
    os.link(red("c.jpg"), "elsewhere.jpg")
    before = xmp(photo)
    cli("scan", "p", "--backbone", "toy-colours")
    done = cli("tag", "p", *colours, "--embed", "--for", "lightroom")
    assert done.out == "embed\tred\tp/a.jpg\ncreate\tred\tp/b.xmp\ncreate\tred\tp/c.xmp\n"
    assert "of 1 photo; they can't be embedded" in done.err
    assert xmp(photo)["Subject"] == ["red"]
    shutil.move("p", "q"), shutil.move("q", "p")
    for flags in (["--embed"], []):
        again = cli("tag", "p", *colours, *flags, "--no-cache")
        assert again.out == "" and "the network ran on none" in again.err
    assert "still embedded in 1 photo; add --embed" in cli("tag", "p", "--remove").err
    cli("tag", "p", "--remove", "--embed")
    assert xmp(photo) == before and names() == ["a.jpg", raw.name, "c.jpg"]


def test_an_embedded_keyword_that_a_person_removes_is_an_answer(cli, colours):
    red("a.jpg"), red("b.jpg")
    cli("tag", "p", *colours, "--embed")
    assert cli("labels", "from-keywords", "--labels", "red", code=1)  # ours are no answers
    exiftool("-XMP:Subject=", "p/a.jpg")
    cli("tag", "p", *colours, "--embed")
    assert not {"Subject", "TagsList"} & xmp("p/a.jpg").keys()
    assert xmp("p/b.jpg")["Subject"] == ["red"]
    assert "a.jpg" in cli("labels", "export").out


def test_without_embed_a_correction_goes_in_a_sidecar_and_the_photo_is_left(cli, colours):
    photo = red("a.jpg")
    cli("tag", "p", *colours, "--embed")
    before = photo.read_bytes()
    Path("labels.csv").write_text("path,label\np/a.jpg,blue\n")
    assert "still embedded" in cli("tag", "p", *colours, "--corrections", "labels.csv").err
    assert photo.read_bytes() == before and subject("p/a.jpg.xmp") == ["blue"]
    cli("tag", "p", *colours, "--embed")
    assert xmp(photo)["Subject"] == ["blue"]


def darktable_saves(stars, keywords):
    """It keeps the fields that it doesn't know."""
    path = Path("p/a.jpg.xmp")
    packet = Packet.parse(
        path.read_bytes() if path.exists() else b"<x:xmpmeta xmlns:x='adobe:ns:meta/'/>"
    )
    flat = [name for keyword in keywords for name in keyword.split("|")]
    fields = {"darktable:xmp_version": ["5"], "xmp:Rating": [str(stars)]}
    for field, values in (
        fields | {"dc:subject": flat, "lr:hierarchicalSubject": keywords}
    ).items():
        packet.drop(field)
        for value in values:
            packet.add(field, value)
    path.write_bytes(bytes(packet))


def test_keywords_that_darktable_overwrote_unseen_are_no_answer(cli, colours):
    red("a.jpg"), darktable_saves(1, [])
    cli("tag", "p", *colours)
    darktable_saves(3, [])
    cli("tag", "p", *colours)
    assert subject("p/a.jpg.xmp") == ["red"]
    darktable_saves(4, ["red"])  # now it has read them
    cli("tag", "p", *colours)
    darktable_saves(5, [])
    cli("tag", "p", *colours)
    assert subject("p/a.jpg.xmp") == []


def test_removal_takes_out_what_catalogues_repeated(cli, colours):
    red("a.jpg")
    cli("tag", "p", *colours, "--parent", "Events")
    darktable_saves(1, ["Events|red", "Anna"])
    tree = '<Category Assigned="0">Events<Category Assigned="1">red</Category></Category>'
    others = ("-LastKeywordXMP=Events/red", "-CatalogSets=Events|red", "-CatalogSets=Anna")
    exiftool(*others, f"-XMP-acdsee:Categories=<Categories>{tree}</Categories>", "p/a.jpg.xmp")
    cli("tag", "p", "--remove")
    found = xmp("p/a.jpg.xmp")
    assert found["Subject"] == found["CatalogSets"] == ["Anna"]
    assert "Events" not in str(found)


def test_an_embedded_keyword_leaves_the_sidecar_that_a_catalogue_copied_it_to(cli, colours):
    exiftool("-EXIF:Rating=3", photo := red("a.jpg"))
    before = xmp(photo)
    cli("tag", "p", *colours, "--embed")
    assert xmp(photo)["Rating"] == 3
    darktable_saves(3, ["red", "Anna"])
    cli("tag", "p", "--remove", "--embed")
    assert xmp(photo) == before and subject("p/a.jpg.xmp") == ["Anna"]
