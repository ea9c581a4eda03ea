"""What the cache and the library share as SQLite files."""

import os
import sqlite3
import time
from functools import cache
from pathlib import Path

import psutil

WAIT_SECONDS = 60  # for another process to finish writing
# How the types of shared file systems start, on Linux and macOS. FUSE may hide a share.
_NETWORK = (
    *("nfs", "cifs", "smb", "afp", "afs", "webdav", "davfs", "ceph", "lustre", "gpfs", "beegfs"),
    *("9p", "drvfs", "vboxsf", "virtiofs", "fuse.", "macfuse", "osxfuse"),
)


def choose_journal(db: sqlite3.Connection, file: Path) -> None:
    """A write-ahead log lets readers go on during a write, but it corrupts files on a share."""
    mode = "DELETE" if on_network(file.resolve().parent) else "WAL"
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            db.execute(f"PRAGMA journal_mode = {mode}")
            return
        except sqlite3.OperationalError as error:
            # When two connections switch a file at once, SQLite fails one instead of waiting.
            if error.sqlite_errorcode % 256 != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(0.01)


@cache
def on_network(folder: Path) -> bool:
    if os.fspath(folder).startswith("\\\\"):  # a share on Windows
        return True
    mounts = [m for m in psutil.disk_partitions(all=True) if folder.is_relative_to(m.mountpoint)]
    # Of two mounts at one place, the later hides the earlier.
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    if nearest is None:
        return False
    # On Windows a mapped drive has its server's type, such as NTFS, and the option "remote".
    return nearest.fstype.startswith(_NETWORK) or "remote" in nearest.opts.split(",")
