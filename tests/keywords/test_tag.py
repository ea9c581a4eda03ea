"""Sidecars, with ExifTool as the other program that reads and writes them."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import eventrec
from eventrec.keywords.ledger import Ledger
from eventrec.photos.metadata.fields import FIELDS, spell
from eventrec.photos.metadata.xmp import Packet
from helpers import AWKWARD, dng, painted

NAMES = ("XMP-dc:Subject", "XMP-lr:HierarchicalSubject", "XMP-digiKam:TagsList")
needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="needs ExifTool")


def exiftool(*arguments):
    return subprocess.run(
        ["exiftool", *map(str, arguments)], check=True, capture_output=True
    ).stdout


def fields(path):
    (found,) = json.loads(exiftool("-j", "-G1", "-struct", "-XMP:all", "-Warning", path))
    assert not [name for name in found if "Warning" in name]
    return found


def keywords(path):
    found = fields(path)
    return [found.get(name, []) for name in NAMES]


def ours(path, field="dc:subject"):
    return Packet.parse(Path(path).read_bytes()).values(field)


def files():
    return {path: path.read_bytes() for path in Path("p").rglob("*") if path.is_file()}


@needs_exiftool
def test_exiftool_reads_the_keywords_and_removing_leaves_no_trace(cli, colours):
    painted("p/a.jpg"), painted("p/b.png", "blue"), painted("p/none.jpg", "white")
    before = files()
    plan = cli("tag", "p", *colours, "--parent", "Events", "--dry-run").out
    assert files() == before
    assert cli("tag", "p", *colours, "--parent", "Events").out == plan
    assert plan == "create\tred\tp/a.jpg.xmp\ncreate\tblue\tp/b.png.xmp\n"
    assert keywords("p/a.jpg.xmp") == [["red"], ["Events|red"], ["Events/red"]]
    assert cli("tag", "p", *colours, "--parent", "Events").out == ""
    cli("tag", "p", "--remove")
    assert files() == before


@needs_exiftool
@pytest.mark.parametrize("sidecar", ["p/a.jpg.xmp", "p/a.xmp", "p/a.XMP"])
@pytest.mark.parametrize(
    "own",
    [
        [],
        ["-Subject=red"],
        ["-Subject=Anna", "-Subject=People", "-HierarchicalSubject=People|Anna"],
        ["-Subject=red", "-HierarchicalSubject=red", "-TagsList=red", "-TagsList=A/B"],
    ],
)
def test_a_users_sidecar_is_kept_whole(cli, colours, sidecar, own):
    painted("p/a.jpg")
    region = "-RegionInfo={RegionList=[{Name=Zoë,Type=Face,Area={X=0.5,Y=0.5}}]}"
    exiftool("-o", sidecar, "-Rating=4", "-Title-de=Grüße <&>", region, *own)
    Path(sidecar).chmod(0o640)
    before = fields(sidecar)
    cli("tag", "p", *colours)
    assert sorted(map(str, files())) == sorted(["p/a.jpg", sidecar])
    assert [values.count("red") for values in keywords(sidecar)] == [1, 1, 1]
    assert ("People/Anna" in keywords(sidecar)[2]) == ("-Subject=Anna" in own)
    cli("tag", "p", "--remove")
    assert fields(sidecar) == before
    assert Path(sidecar).stat().st_mode & 0o777 == 0o640


@needs_exiftool
def test_a_raw_file_and_a_jpeg_share_a_sidecar(cli, colours):
    painted("p/a.jpg"), dng("p/a.dng", Image.new("RGB", (400, 300), "red"))
    exiftool("-o", "p/a.xmp", "-Subject=Anna")
    before, photos = fields("p/a.xmp"), files()
    cli("tag", "p", *colours)
    assert keywords("p/a.xmp") == [["Anna", "red"]] * 3
    cli("tag", "p/a.jpg", "--remove")
    assert keywords("p/a.xmp") == [["Anna", "red"]] * 3
    cli("tag", "p/a.dng", "--remove")
    assert fields("p/a.xmp") == before
    assert all(path.read_bytes() == photos[path] for path in photos if path.suffix != ".xmp")


@needs_exiftool
@pytest.mark.parametrize("name", ["a.jpg", "a.tif", "a.png", "a.webp", "a.avif", "a.dng"])
def test_embedded_keywords_stay_visible(cli, colours, name):
    painted("p/a.jpg").unlink()
    photo = Path("p", name)
    dng(photo, Image.new("RGB", (400, 300), "red")) if name == "a.dng" else painted(photo)
    iptc = ["-IPTC:Keywords=Köln"] if name in ("a.jpg", "a.tif") else ["-XMP:Subject=Köln"]
    exiftool(
        "-overwrite_original", "-XMP:Subject=Anna", "-HierarchicalSubject=A|Anna", *iptc, photo
    )
    cli("tag", "p", *colours, "--adobe")
    rest = ["Köln", "red"]
    assert keywords("p/a.xmp") == [["Anna", *rest], ["A|Anna", *rest], ["A/Anna", *rest]]
    cli("tag", "p", "--remove")
    assert list(files()) == [photo]


@needs_exiftool
def test_the_record_outlasts_another_programs_edit_and_a_renaming(cli, colours):
    painted("p/a.jpg")
    cli("tag", "p", *colours)
    exiftool("-overwrite_original", "-Subject+=mine", "-Rating=2", "p/a.jpg.xmp")
    Path("p/a.jpg.xmp").rename("p/b.JPG.xmp"), Path("p/a.jpg").unlink()
    painted("p/b.JPG", "blue")
    cli("tag", "p", *colours)
    assert keywords("p/b.JPG.xmp") == [["mine", "blue"], ["blue"], ["blue"]]
    cli("tag", "p", "--remove")
    assert keywords("p/b.JPG.xmp") == [["mine"], [], []]


@needs_exiftool
@pytest.mark.parametrize("label", AWKWARD)
def test_text_stays_text(label):
    photo = painted(f"p/{label.replace('/', '')}.jpg")
    recipe = eventrec.make_recipe(backbone="toy-colours")
    eventrec.tag("p", eventrec.zero_shot({label: "red", "other": "blue"}, recipe))
    flat, nested, digikam = keywords(f"{photo}.xmp")
    assert flat == [label]
    assert (nested, digikam) == ([label.replace("|", "\uff5c")], [label.replace("/", "\uff0f")])


@pytest.mark.parametrize(
    "content",
    [
        b"<x:xmpmeta",
        b"<html/>",
        b'<!DOCTYPE a [<!ENTITY e SYSTEM "a.jpg">]>'
        b'<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#">&e;</r:RDF>',
    ],
)
def test_a_sidecar_that_cant_be_parsed_is_left_alone(cli, colours, content):
    painted("p/a.jpg"), painted("p/b.jpg")
    Path("p/a.jpg.xmp").write_bytes(content)
    assert "Skipped p/a.jpg.xmp: not " in cli("tag", "p", *colours, "--strict", code=1).err
    assert Path("p/a.jpg.xmp").read_bytes() == content
    assert ours("p/b.jpg.xmp") == ["red"]


def test_an_unreadable_photo_keeps_its_keyword(cli, colours):
    painted("p/a.jpg")
    cli("tag", "p", *colours)
    Path("p/a.jpg").write_bytes(b"")
    cli("tag", "p", *colours)
    assert ours("p/a.jpg.xmp") == ["red"]


def test_corrections_overrule_the_model(cli, colours):
    for number, name in enumerate("abc"):
        painted(f"p/{name}.jpg", (255 - 5 * number, 0, 0))
    Path("labels.csv").write_text("path,label\np/a.jpg,crimson\np/b.jpg,Non-Class\n")
    done = cli("tag", "p", *colours, "--corrections", "labels.csv")
    assert done.out == "create\tcrimson\tp/a.jpg.xmp\ncreate\tred\tp/c.jpg.xmp\n"


WORDS = st.sampled_from("uvw")


@given(
    st.dictionaries(st.sampled_from(FIELDS), st.lists(WORDS, min_size=1, unique=True)),
    st.dictionaries(st.sampled_from(["a.jpg", "a.nef"]), st.lists(WORDS)),
    st.lists(st.tuples(st.sampled_from(["a.jpg", "a.nef"]), st.none() | WORDS), max_size=8),
)
def test_any_history_of_tagging_can_be_undone(own, inside, steps):
    packet = Packet.parse()
    for field, values in own.items():
        for value in values:
            packet.add(field, value)
    before, now = bytes(packet), {}
    for photo, word in [*steps, ("a.jpg", None), ("a.nef", None)]:
        packet, now[photo] = Packet.parse(bytes(packet)), word
        change = (photo, [(word,)] if word else [], lambda photo=photo: ([], inside.get(photo, [])))
        Ledger(packet).set(*change)
        assert not Ledger(packet).set(*change)
        for field in FIELDS:
            wanted = {*own.get(field, ()), *(spell((w,), field) for w in now.values() if w)}
            values = packet.values(field)
            assert wanted <= set(values) and len(set(values)) == len(values)
    assert bytes(packet) == before
