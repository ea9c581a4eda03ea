"""These tests run darktable and digiKam, so `make test` leaves them to `make test-catalogues`.

On Debian 12: apt-get install darktable digikam xvfb xdotool dbus libimage-exiftool-perl
"""

import shutil

import pytest
from archive import EVENTS, make_archive
from desktop import virtual_desktop


@pytest.fixture(scope="session")
def desktop():
    with virtual_desktop() as screen:
        yield screen


@pytest.fixture(scope="session")
def untouched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("untouched") / "photos"
    make_archive(folder)
    return folder


@pytest.fixture
def photos(untouched, tmp_path):
    return shutil.copytree(untouched, tmp_path / "photos")


@pytest.fixture
def tag(cli, photos, tmp_path):
    """Gives each photo its event, with no model."""
    answers = tmp_path / "answers.csv"
    rows = [f"{photos / name},{event}\n" for name, event in EVENTS.items()]
    answers.write_text("path,label\n" + "".join(rows), encoding="utf-8")
    flags = ("--answers-only", "--corrections", answers, "--parent", "Events")
    return lambda *more: cli("tag", photos, *flags, *more)
