"""The reference is always what darktable shows for the same photos, untagged."""

import shutil

import pytest
from archive import PHOTOS, check, our_keywords, without_flat_repeats
from catalogue import Fact
from darktable import Darktable
from PIL import Image

WAYS = pytest.mark.parametrize("flags", [(), ("--embed",)], ids=["sidecars", "embedded"])


def writable(facts):
    """darktable fails to write a sidecar for a photo whose IPTC text is in Latin-1."""
    return {fact for fact in facts if fact.photo != "latin-1.jpg"}


@pytest.fixture(scope="module")
def reference(desktop, untouched, tmp_path_factory):
    root = tmp_path_factory.mktemp("reference")
    darktable = Darktable(desktop, root / "home", shutil.copytree(untouched, root / "photos"))
    shown = darktable.load()
    for field, value in {"stars": "4", "colour": "0", "creator": "Ann Desk"}.items():
        assert Fact("catalogued.jpg", field, value) in shown
    return darktable


@pytest.fixture
def darktable(desktop, photos, tmp_path):
    return Darktable(desktop, tmp_path / "home", photos)


@pytest.mark.parametrize("flags", [(), ("--for", "darktable"), ("--embed",)], ids=" ".join)
def test_import_shows_the_keywords_and_hides_nothing(darktable, reference, tag, flags):
    tag(*flags)
    shown, expected = darktable.load(), reference.shown() | our_keywords()
    check(without_flat_repeats(shown, expected) if "--embed" in flags else shown, expected)


def test_a_sidecar_does_not_change_how_a_photo_is_developed(darktable, reference, tag):
    tag()
    darktable.load()
    darktable.export()
    reference.export()
    for name in PHOTOS:
        tagged, untagged = (Image.open(d.home / f"{name}.png") for d in (darktable, reference))
        assert (tagged.size, tagged.tobytes()) == (untagged.size, untagged.tobytes()), name


@WAYS
def test_keywords_can_be_removed_after_darktable_writes(
    darktable, reference, tag, cli, photos, flags
):
    tag(*flags)
    darktable.load()
    darktable.edit()
    again = tag(*flags)
    # After --embed, darktable has made sidecars, and `tag` may note its keywords in them.
    assert flags or again.out == ""
    cli("tag", photos, "--remove", *flags)
    newcomer = Darktable(darktable.desktop, photos.parent / "second home", photos)
    added = {Fact(name, "keyword", "Seen") for name in PHOTOS}
    shown, expected = writable(newcomer.load()), writable(reference.shown() | added)
    check(without_flat_repeats(shown, expected) if flags else shown, expected)


def test_removal_leaves_no_parent_keyword(darktable, tag, cli, photos):
    """darktable writes Events|swimming to dc:subject as two keywords."""
    tag()
    darktable.load()
    cli("tag", photos, "--remove")
    assert Fact("bare.jpg", "keyword", "Events") not in darktable.take_updated_sidecars()


@WAYS
@pytest.mark.parametrize("step", [Darktable.load, Darktable.take_updated_sidecars])
def test_photos_that_it_already_has_get_the_keywords(darktable, tag, step, flags):
    before = darktable.load()
    tag(*flags)
    shown, expected = writable(step(darktable)), writable(before | our_keywords())
    check(without_flat_repeats(shown, expected) if flags else shown, expected)


def test_darktable_overwrites_keywords_that_it_has_not_read_and_they_come_back(darktable, tag):
    darktable.load()
    tag()
    darktable.edit()
    assert Fact("catalogued.jpg", "keyword", "Events/swimming") not in darktable.load()
    tag()
    assert Fact("catalogued.jpg", "keyword", "Events/swimming") in darktable.load()
