"""Keywords inside photos: they are seen, nothing else changes, and no failure damages a photo."""

import errno
import io
import json
import os
import random
import re
import shutil
import struct
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from PIL import Image

from eventrec.errors import EventrecError
from eventrec.keywords.embedding import Embedder, can_embed
from eventrec.keywords.embedding import embedder as module
from eventrec.photos.decode import decode
from eventrec.photos.identity import image_digest
from helpers import AWKWARD, clouds, dng, exiftool, needs_exiftool, wait_for

pytestmark = [needs_exiftool, pytest.mark.filterwarnings("ignore:Metadata Warning")]
PLACES = re.compile(r"Offsets?$|Start$|^QuickTime:MediaData|^SourceFile|^System:")
XMP = b"http://ns.adobe.com/xap/1.0/\0"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    (tmp_path / "photos").mkdir()
    monkeypatch.chdir(tmp_path / "photos")


@pytest.fixture(scope="module")
def embedder():
    with Embedder(keep_times=False) as running:
        yield running


def give(embedder, photo, *names, dry_run=False):
    return embedder.edit(Path(photo), lambda _: [(name,) for name in names], dry_run)[0]


def picture(name="a.jpg", *tags, seed=0):
    clouds(seed, (64, 48)).save(name)
    if tags:
        exiftool(*tags, name)
    return Path(name)


def tags_of(*photos):
    """Every tag of each photo, apart from those that say where in the file something is."""
    read = json.loads(exiftool("-j", "-a", "-G1:4", "-u", "-n", "-b", *photos))
    named = [{re.sub(r":(Copy\d+)?:", r":\1", k): v for k, v in each.items()} for each in read]
    return [{k: v for k, v in each.items() if not PLACES.search(k)} for each in named]


def listed(photo, tag):
    found = json.loads(exiftool("-j", f"-{tag}", photo))[0].get(tag.split(":")[-1], [])
    return found if isinstance(found, list) else [found]


def with_segments(photo, *segments, at=20):
    """By default they follow the JFIF segment."""
    data = photo.read_bytes()
    added = b"".join(struct.pack(">BBH", 0xFF, kind, len(s) + 2) + s for kind, s in segments)
    photo.write_bytes(data[:at] + added + data[at:])
    return photo


def packet(properties):
    return (
        '<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" '
        f'xmlns:xmpNote="http://ns.adobe.com/xmp/note/" {properties}/>'
        '</rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
    ).encode()


def check_round_trip(embedder, photos):
    def pictures():
        return [(image_digest(photo), decode(photo).tobytes()) for photo in photos]

    tags, pixels = tags_of(*photos), pictures()
    assert {give(embedder, photo, "fête") for photo in photos} == {"update"}
    assert {give(embedder, photo, "fête") for photo in photos} == {"keep"}
    for photo, read in zip(photos, tags_of(*photos), strict=True):
        assert "fête" in read["XMP-dc:Subject"], photo
    if shutil.which("exiv2"):
        # exiv2 0.27 misses any XMP that ExifTool adds to a file that libheif wrote.
        for photo in (each for each in photos if each.suffix not in (".heic", ".heif")):
            command = ["exiv2", "-q", "-K", "Xmp.dc.subject", "-Pv", photo]
            assert "fête" in subprocess.run(command, capture_output=True).stdout.decode(), photo
    assert {give(embedder, photo) for photo in photos} == {"update"}
    assert tags_of(*photos) == tags
    assert pictures() == pixels


def test_real_photos_are_as_before_after_removal(embedder, shared):
    sources = filter(can_embed, sorted((shared / "formats").glob("*/*")))
    check_round_trip(embedder, [Path(shutil.copyfile(each, each.name)) for each in sources])


def test_each_format_is_as_before_after_removal(embedder):
    theirs = ["-XMP:Rating=4", "-XMP:Subject=mine", "-Artist=Ann", "-IPTC:City=Oslo"]
    photos = [picture(f"a.{suffix}") for suffix in ("jpg", "tif", "png", "heic")]
    photos += [picture(f"b.{suffix}", *theirs) for suffix in ("jpg", "tif", "png", "heic")]
    photos += [dng("a.dng", clouds(1), 6), dng("b.dng", clouds(1), xmp=packet('xmp:Rating="3"'))]
    photos += [picture("c.png").rename("really-a-png.jpg")]
    check_round_trip(embedder, photos)
    check_round_trip(embedder, photos)
    assert sorted(Path().iterdir()) == sorted(photos)


def test_a_jpeg_gets_its_own_bytes_back(embedder):
    photo = picture("a.jpg", "-Artist=Ann")
    before = photo.read_bytes()
    assert give(embedder, photo, "chess", dry_run=True) == "update"
    assert photo.read_bytes() == before
    for names in (["chess"], ["golf", "chess"], []):
        give(embedder, photo, *names)
        assert sorted(listed(photo, "IPTC:Keywords")) == sorted(names)
    assert photo.read_bytes() == before


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_new_iptc_keywords_hide_none_and_the_digest_stays_true(embedder, name):
    photo = picture(name, "-XMP:Subject=mine", "-IPTC:City=Oslo", "-IPTCDigest=new")
    before = tags_of(photo)
    give(embedder, photo, "婚礼")
    assert listed(photo, "IPTC:Keywords") == ["mine", "婚礼"]
    assert listed(photo, "IPTCDigest") == listed(photo, "CurrentIPTCDigest")
    give(embedder, photo)
    assert tags_of(photo) == before


def test_iptc_gets_only_what_it_can_hold(embedder):
    latin = picture("a.jpg", "-IPTC:Keywords=café")
    give(embedder, latin, "fête", "婚礼", "x" * 65)
    assert listed(latin, "IPTC:Keywords") == ["café", "fête"]
    assert listed(latin, "XMP:Subject") == ["café", "fête", "婚礼", "x" * 65]
    give(embedder, latin)
    assert (listed(latin, "IPTC:Keywords"), listed(latin, "XMP:Subject")) == (["café"], [])

    long = picture("b.jpg", f"-XMP:Subject={'x' * 65}")
    give(embedder, long, "chess")
    assert listed(long, "IPTC:Keywords") == []


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_the_users_keywords_stay(embedder, name):
    photo = picture(name, "-IPTC:Keywords=chess", "-IPTC:Keywords=mine")
    give(embedder, photo, "chess", "golf")
    assert listed(photo, "XMP:Subject") == ["chess", "mine", "golf"]
    exiftool("-IPTC:Keywords+=later", "-XMP:Subject+=later", photo)
    give(embedder, photo)
    for tag in ("IPTC:Keywords", "XMP:Subject"):
        assert listed(photo, tag) == ["chess", "mine", "later"]


def test_extended_xmp_is_kept(embedder):
    identity, text = "A" * 32, packet(f'xmp:Label="{"depth" * 20_000}"')
    header = b"http://ns.adobe.com/xmp/extension/\0" + identity.encode()
    parts = [
        (0xE1, header + struct.pack(">II", len(text), start) + text[start : start + 60_000])
        for start in (0, 60_000)
    ]
    main = (0xE1, XMP + packet(f'xmpNote:HasExtendedXMP="{identity}"'))
    photo = with_segments(picture(), main, *parts)
    assert listed(photo, "XMP:Label") == ["depth" * 20_000]
    check_round_trip(embedder, [photo])


@pytest.mark.parametrize("xmp_follows_the_index", [False, True])
def test_a_gain_map_and_a_video_after_the_image_are_kept(embedder, xmp_follows_the_index):
    photo, video = Path("a.jpg"), b"\0\0\0\x18ftypmp42" + bytes(range(256))
    clouds(0).save(photo, "MPO", save_all=True, append_images=[clouds(1)])
    if xmp_follows_the_index:
        data, xmp = photo.read_bytes(), XMP + packet('xmp:Rating="3"')
        index = data.index(b"MPF\0") + 4
        offset = struct.pack("<I", data.index(b"\xff\xd8\xff", 2) - index)
        moved = struct.pack("<I", int.from_bytes(offset, "little") + len(xmp) + 4)
        photo.write_bytes(data.replace(offset, moved, 1))
        with_segments(photo, (0xE1, xmp), at=data.index(b"\xff\xdb"))
    photo.write_bytes(photo.read_bytes() + video)
    second = exiftool("-b", "-MPImage2", photo)
    assert Image.open(io.BytesIO(second)).size == (320, 240)
    for names in (["chess"], []):
        assert give(embedder, photo, *names) == "update"
        assert exiftool("-b", "-MPImage2", photo) == second
        assert photo.read_bytes().endswith(second + video)


def test_maker_notes_still_point_at_a_preview_after_the_image(embedder):
    clouds(1, (1600, 1200)).save("preview.jpg", quality=95)  # too large to go in the EXIF
    photo, preview = picture(), Path("preview.jpg").read_bytes()

    def exif(start):
        tags = Image.Exif()
        tags[0x010F] = "Minolta Co., Ltd."
        entries = struct.pack(">HHIIHHII", 0x88, 4, 1, start, 0x89, 4, 1, len(preview))
        tags.get_ifd(0x8769)[0x927C] = b"\0\2" + entries + bytes(4)
        return tags.tobytes()

    # The start counts from the EXIF's own header, which is 30 bytes into the file.
    with_segments(photo, (0xE1, exif(photo.stat().st_size + 4 + len(exif(0)) - 30)))
    photo.write_bytes(photo.read_bytes() + preview)
    for names in (["chess"], ["golf"], []):
        give(embedder, photo, *names)
        (start,) = listed(photo, "PreviewImageStart")
        assert photo.read_bytes()[start:].startswith(preview)


@pytest.mark.parametrize(
    ("xmp", "cause"),
    [
        ([packet('xmp:Rating="3"')[:-40]], "not well-formed"),
        ([b"nonsense"], "XMP"),
        ([packet('xmp:Rating="3"'), packet('xmp:Label="Red"')], "several"),
        ([packet(f'xmp:Label="{"x" * 65_000}"')], "too large"),
    ],
    ids=["cut short", "not XML", "two packets", "no room"],
)
def test_a_packet_that_cannot_be_edited_is_left_alone(embedder, xmp, cause):
    photo = with_segments(picture(), *((0xE1, XMP + each) for each in xmp))
    before = photo.read_bytes()
    with pytest.raises(ValueError, match=cause):
        give(embedder, photo, "chess")
    assert photo.read_bytes() == before


@pytest.mark.parametrize("suffix", ["jpg", "tif", "png", "heic"])
def test_a_file_that_is_cut_short_is_left_alone(embedder, suffix):
    photo = picture(f"a.{suffix}")
    for data in (photo.read_bytes()[:300], b"text", b""):
        photo.write_bytes(data)
        with pytest.raises(ValueError, match=r"\w"):
            give(embedder, photo, "chess")
        assert photo.read_bytes() == data


@pytest.mark.parametrize("suffix", ["jpg", "tif", "png", "heic"])
def test_a_copy_with_other_pixels_is_refused(embedder, monkeypatch, suffix):
    photo, other = picture(f"a.{suffix}"), picture(f"b.{suffix}", seed=1)
    give(embedder, other, "chess")
    monkeypatch.setattr(module, "write_blocks", lambda *given: shutil.copyfile(other, given[-1]))
    with pytest.raises(ValueError, match="image data"):
        give(embedder, photo, "chess")


def test_another_programs_edit_meanwhile_wins(embedder, monkeypatch):
    photo = picture()
    monkeypatch.setattr(module, "copy_attributes", lambda *_: photo.write_bytes(b"theirs"))
    with pytest.raises(ValueError, match="meanwhile"):
        give(embedder, photo, "chess")
    assert [each.read_bytes() for each in Path().iterdir()] == [b"theirs"]


@pytest.mark.skipif(sys.platform != "linux", reason="names and attributes that Linux allows")
class TestOnLinux:
    def test_odd_names_and_keywords_are_text(self, embedder):
        names = ["-a.jpg", " a.jpg", "#a.jpg", "%d%f.jpg", "a\n-ver\n$@.jpg", "\udcff.jpg"]
        keywords = [*AWKWARD, "-all=", "${filename}", "{ready}"]
        for name in names:
            assert give(embedder, picture().rename(name), *keywords, "a\n-execute") == "update"
            shutil.copyfile(name, "../plain.jpg")
            assert listed("../plain.jpg", "XMP:Subject")[:-1] == keywords
            assert listed("../plain.jpg", "IPTC:Keywords")[:-1] == keywords
        assert sorted(os.listdir()) == sorted(names)

    @pytest.mark.parametrize("keep_times", [False, True])
    def test_owner_mode_attributes_and_links_stay(self, keep_times):
        photo = picture()
        Path("link.jpg").symlink_to(photo)
        owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
        os.chown(photo, *owner)
        photo.chmod(0o640)
        os.setxattr(photo, "user.colour", b"red")
        os.utime(photo, (1000, 1000))
        with Embedder(keep_times) as embedder:
            give(embedder, "link.jpg", "chess")
        status = photo.stat()
        assert Path("link.jpg").is_symlink()
        assert listed(photo, "XMP:Subject") == ["chess"]
        assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (*owner, 0o640)
        assert os.getxattr(photo, "user.colour") == b"red"
        assert (status.st_mtime == 1000) == keep_times

    def test_a_full_disk_damages_nothing(self, embedder):
        import resource

        photo, usual = picture(), resource.getrlimit(resource.RLIMIT_FSIZE)
        give(embedder, picture("../start.jpg"), "chess")  # so that ExifTool has no limit
        before = photo.read_bytes()
        for room in range(0, len(before) + 1000, 300):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
            try:
                with pytest.raises(OSError, match="too large") as caught:
                    give(embedder, photo, "chess")
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, usual)
            assert caught.value.errno == errno.EFBIG
            assert [each.read_bytes() for each in Path().iterdir()] == [before]
        assert give(embedder, photo, "chess") == "update"

    def test_being_killed_damages_nothing_and_leaves_nothing(self, embedder, tmp_path):
        photos = [picture(f"a.{suffix}") for suffix in ("jpg", "png", "tif")]
        digests, moments = list(map(image_digest, photos)), random.Random(0)
        (scratch := tmp_path / "scratch").mkdir()
        for _ in range(3):
            job = psutil.Popen(
                [sys.executable, "-c", ENDLESS],
                stdout=subprocess.PIPE,
                env={**os.environ, "TMPDIR": str(scratch)},
            )
            with job:
                assert job.stdout.readline()
                children = job.children(recursive=True)
                time.sleep(moments.uniform(0, 0.2))
                job.kill()
            wait_for(lambda: not any(map(is_working, children)))  # noqa: B023
            assert not any(scratch.iterdir())
            assert list(map(image_digest, photos)) == digests


ENDLESS = """
from itertools import count
from pathlib import Path
from eventrec.keywords.embedding import Embedder
with Embedder(False) as embedder:
    for number in count():
        for photo in sorted(Path().glob("a.*")):
            embedder.edit(photo, lambda _: [(str(number),)], False)
        print(number, flush=True)
"""


def is_working(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_exiftool_is_restarted_and_reads_no_config(monkeypatch):
    Path(".ExifTool_config").write_text("exit 1;")
    monkeypatch.setenv("EXIFTOOL_HOME", str(Path.cwd()))
    with Embedder(False) as embedder:
        others = psutil.Process().children()
        give(embedder, picture(), "chess")
        (supervisor,) = set(psutil.Process().children()) - set(others)
        supervisor.children()[0].kill()
        assert give(embedder, "a.jpg", "golf") == "update"


def test_which_files_are_written(embedder):
    photo = picture("a.JPG")
    assert can_embed(photo)
    assert not any(map(can_embed, (picture("a.webp"), Path("a.nef"))))
    photo.chmod(0o444)
    with pytest.raises(OSError, match="read-only"):
        give(embedder, photo, "chess")
    assert give(embedder, photo) == "keep"
    os.link(photo, "b.jpg")
    assert not can_embed(photo)


def test_without_exiftool_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(EventrecError, match=r"ExifTool.*install it"):
        Embedder(False)
