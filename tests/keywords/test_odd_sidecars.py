"""Sidecars as archives really have them: with similar names, odd contents and other owners."""

import errno
import os
import stat
from pathlib import Path

import pytest

from eventrec.photos.metadata.xmp import Packet
from helpers import exiftool, needs_exiftool, shaded, tagged

PACKET = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/" {}>{}'
    "</rdf:Description></rdf:RDF></x:xmpmeta>"
)
PLAIN = PACKET.format("", "")
as_root = pytest.mark.skipif(getattr(os, "geteuid", lambda: 1)() != 0, reason="needs root")


@pytest.mark.parametrize(
    ("content", "theirs"),
    [
        (b"", []),
        (b"\xef\xbb\xbf", []),
        (b"\0" * 512, []),
        (PLAIN.encode() + b"\0", []),
        (b'\n<?xml version="1.0"?>' + PLAIN.encode(), []),
        (PLAIN.encode("utf-16"), []),
        (b'<x:xmpmeta xmlns:x="adobe:ns:meta/"/>', []),
        (PACKET.format("", "<dc:subject/>").encode(), []),
        (PACKET.format("", "<dc:subject><rdf:Bag/></dc:subject>").encode(), []),
        (PACKET.format("", "<dc:subject>Anna</dc:subject>").encode(), ["Anna"]),
        (PACKET.format('dc:subject="Anna"', "").encode(), ["Anna"]),
    ],
)
def test_an_odd_sidecar_is_tagged(cli, colours, content, theirs):
    shaded("p/a.jpg")
    Path("p/a.xmp").write_bytes(content)
    cli("tag", "p", *colours, "--strict")
    assert tagged() == {"a": [*theirs, "red"]}
    cli("tag", "p", "--remove", "--strict")
    assert tagged().get("a", []) == theirs


@needs_exiftool
@pytest.mark.parametrize("where", ["p/a.jpg", "p/a.jpg.xmp"])
def test_a_keyword_in_another_case_is_not_repeated(cli, colours, where):
    shaded("p/a.jpg")
    exiftool("-Subject=RED", "-HierarchicalSubject=Colours|RED", where)
    cli("tag", "p", *colours)
    assert tagged() == {"a.jpg": ["RED"]}
    assert tagged(field="digiKam:TagsList") == {"a.jpg": ["Colours/RED"]}
    cli("tag", "p", "--remove")
    assert tagged() == ({"a.jpg": ["RED"]} if where.endswith("xmp") else {})


@pytest.mark.parametrize("flags", [[], ["--adobe"]])
def test_photos_with_similar_names_each_get_their_own_keyword(cli, colours, flags):
    shaded("p/x.jpg"), shaded("p/x.jpg.jpg", "blue"), shaded("p/z.jpg"), shaded("p/z.png", "blue")
    cli("tag", "p", *colours, *flags)
    x = "x" if flags else "x.jpg"
    assert tagged() == {x: ["red"], "x.jpg.jpg": ["blue"], "z.jpg": ["red"], "z.png": ["blue"]}
    for sidecar in Path("p").glob("*.xmp"):
        sidecar.touch()
    assert cli("tag", "p", *colours, *flags).out == ""


@needs_exiftool
def test_a_sidecar_that_names_its_photo_is_that_ones(cli, colours):
    shaded("p/z.jpg"), shaded("p/z.png", "blue")
    exiftool("-XMP-photoshop:SidecarForExtension=PNG", "-o", "p/z.xmp")
    cli("tag", "p", *colours)
    assert tagged() == {"z": ["blue"], "z.jpg": ["red"]}


def test_a_keyword_leaves_a_sidecar_that_another_photo_may_now_own(cli, colours):
    shaded("p/z.jpg")
    cli("tag", "p", *colours, "--adobe")
    shaded("p/z.png", "blue")
    cli("tag", "p", *colours, "--adobe"), cli("tag", "p", *colours, "--adobe")
    assert tagged() == {"z.jpg": ["red"], "z.png": ["blue"]}


def test_remove_finds_the_sidecars_of_renamed_and_deleted_photos(cli, colours):
    shaded("p/a.jpg"), shaded("p/b.jpg"), shaded("q/c.jpg")
    cli("tag", "p", "q", *colours)
    Path("p/a.jpg").rename("p/new.jpg"), Path("q/c.jpg").unlink()
    cli("tag", "p", "--remove"), cli("tag", "q", "--remove")
    assert tagged("p") == tagged("q") == {}


@as_root
def test_root_leaves_sidecars_with_their_owners(cli, colours):
    for name in "abc":
        os.chown(shaded(f"p/{name}.jpg"), 1234, 5678)
    Path("p/a.jpg").chmod(0o440)
    for name, mode in (("b", 0o660), ("c", 0o444)):
        Path(f"p/{name}.xmp").write_text(PLAIN)
        os.chown(f"p/{name}.xmp", 4321, 8765), os.chmod(f"p/{name}.xmp", mode)
    os.setxattr("p/b.xmp", "user.origin", b"desk")
    assert "Skipped p/c.xmp: it is read-only" in cli("tag", "p", *colours).err
    found = [os.stat(name) for name in ("p/a.jpg.xmp", "p/b.xmp")]
    assert [(s.st_uid, s.st_gid, stat.S_IMODE(s.st_mode)) for s in found] == [
        (1234, 5678, 0o640),
        (4321, 8765, 0o660),
    ]
    assert os.getxattr("p/b.xmp", "user.origin") == b"desk"
    assert tagged() == {"a.jpg": ["red"], "b": ["red"], "c": []}


def test_a_share_that_refuses_chmod_and_chown(cli, colours, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.EPERM, "Operation not permitted")

    shaded("p/a.jpg"), shaded("p/b.jpg")
    Path("p/a.xmp").write_text(PLAIN)
    cli("scan", "p", "--backbone", "toy-colours")
    monkeypatch.setattr(os, "chmod", refuse), monkeypatch.setattr(os, "chown", refuse, False)
    cli("tag", "p", *colours, "--strict")
    assert tagged() == {"a": ["red"], "b.jpg": ["red"]}


def test_a_read_only_mount_inside_the_archive_is_skipped(cli, colours, monkeypatch):
    def write(path, data):
        if "disc" in path.parts:
            raise OSError(errno.EROFS, "Read-only file system", str(path))
        return usual(path, data)

    shaded("p/disc/a.jpg"), shaded("p/rest/b.jpg")
    usual = Path.write_bytes
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write)
        assert "Skipped p/disc/a.jpg.xmp: Read-only" in cli("tag", "p", *colours).err
    assert tagged() == {"b.jpg": ["red"]}
    assert cli("tag", "p", *colours).out == "create\tred\tp/disc/a.jpg.xmp\n"


def test_a_backup_made_of_hard_links_is_not_changed(cli, colours):
    shaded("p/a.jpg")
    Path("p/a.xmp").write_text(PLAIN)
    os.link("p/a.xmp", "snapshot.xmp")
    cli("tag", "p", *colours)
    assert not Packet.parse(Path("snapshot.xmp").read_bytes()).has("dc:subject")
