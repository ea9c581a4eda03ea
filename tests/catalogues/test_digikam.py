"""The reference is always what digiKam shows for the same photos, untagged."""

import pytest
from archive import check, our_keywords
from catalogue import Fact
from digikam import Digikam

WAYS = pytest.mark.parametrize("flags", [(), ("--embed",)], ids=["sidecars", "embedded"])


@pytest.fixture(scope="module")
def reference(desktop, untouched, tmp_path_factory):
    shown = Digikam(desktop, tmp_path_factory.mktemp("reference") / "home", untouched).load()
    for field, value in {"rating": "4", "caption": "Lane four", "provider": "Agency"}.items():
        assert Fact("catalogued.jpg", field, value) in shown
    return shown


@pytest.fixture
def digikam(desktop, photos, tmp_path):
    return Digikam(desktop, tmp_path / "home", photos)


@pytest.mark.parametrize("flags", [(), ("--for", "digikam"), ("--embed",)], ids=" ".join)
def test_reading_sidecars_shows_the_keywords_and_hides_nothing(digikam, reference, tag, flags):
    tag(*flags)
    digikam.read_sidecars()
    check(digikam.load(), reference | our_keywords())


def test_default_settings_show_embedded_keywords(digikam, reference, tag):
    tag("--embed")
    check(digikam.load(), reference | our_keywords())


def test_default_settings_ignore_sidecars_until_told_to_read_them(digikam, reference, tag):
    tag()
    check(digikam.load(), reference)
    digikam.read_sidecars()
    check(digikam.reread(), reference | our_keywords())


def test_photos_that_it_already_has_get_embedded_keywords(digikam, tag):
    before = digikam.load()
    tag("--embed")
    check(digikam.reread(), before | our_keywords())


@WAYS
def test_keywords_can_be_removed_after_digikam_writes(digikam, reference, tag, cli, photos, flags):
    tag(*flags)
    digikam.read_sidecars()
    digikam.write(sidecars=not flags)
    written = photos / ("catalogued.jpg" if flags else "catalogued.jpg.xmp")
    assert b"LastKeywordXMP" in written.read_bytes()  # a field that only digiKam writes
    assert tag(*flags).out == ""
    cli("tag", photos, "--remove", *flags)
    newcomer = Digikam(digikam.desktop, photos.parent / "second home", photos)
    newcomer.read_sidecars()
    check(newcomer.load(), reference)
