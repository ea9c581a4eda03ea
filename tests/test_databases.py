"""Which folders are on a share, where SQLite's write-ahead log is unsafe."""

import sqlite3
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath
from types import SimpleNamespace

import pytest

from eventrec import databases
from eventrec.inference.cache import Cache


@pytest.fixture
def mount(monkeypatch):
    def pretend(*mounts):
        found = [SimpleNamespace(mountpoint=m[0], fstype=m[1], opts=m[2]) for m in mounts]
        monkeypatch.setattr("psutil.disk_partitions", lambda all: found)
        databases.on_network.cache_clear()

    yield pretend
    databases.on_network.cache_clear()


@pytest.mark.parametrize("kind", ["nfs", "nfs4", "cifs", "smbfs", "afpfs", "fuse.sshfs", "macfuse"])
def test_shares_on_linux_and_macos(kind, mount):
    mount(("/", "apfs", "rw"), ("/Volumes/nas", kind, "rw"))
    assert databases.on_network(PurePosixPath("/Volumes/nas/photos"))
    assert not databases.on_network(PurePosixPath("/Volumes/nas2"))


def test_shares_on_windows(mount):
    mount(("C:\\", "NTFS", "rw,fixed"), ("Z:\\", "NTFS", "rw,remote"))
    for folder in (r"\\nas\photos\2020", r"\\?\UNC\nas\photos", r"z:\photos"):
        assert databases.on_network(PureWindowsPath(folder))
    assert not databases.on_network(PureWindowsPath(r"C:\photos"))


def test_a_cache_that_moves_to_a_share_loses_its_write_ahead_log(mount, tmp_path):
    for kind, journal in (("ext4", "wal"), ("cifs", "delete")):
        mount(("/", kind, "rw"))
        Cache(tmp_path).close()
        with closing(sqlite3.connect(tmp_path / "maps.sqlite")) as db:
            assert db.execute("PRAGMA journal_mode").fetchone() == (journal,)
