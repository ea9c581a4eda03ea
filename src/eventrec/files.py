"""Reading and writing files safely."""

import errno
import hashlib
import os
import platform
import secrets
import stat
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import lru_cache
from io import BufferedReader
from pathlib import Path

import platformdirs

from eventrec.errors import EventrecError

StrPath = str | os.PathLike[str]

MAX_TEXT_BYTES = 500_000_000
MAX_BYTES = 20 * 10**9  # of a model, a weights file or a download
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)
# A file being written is named .eventrec-MACHINE-PID-RANDOM.partial.
_PARTIAL = f".eventrec-{zlib.crc32(os.fsencode(platform.node())):08x}-"


def cache_folder() -> Path:
    """Where eventrec keeps what it can make or fetch again."""
    chosen = os.environ.get("EVENTREC_CACHE_DIR")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("eventrec")


def open_regular(path: StrPath) -> BufferedReader:
    if not stat.S_ISREG(os.stat(path).st_mode):  # reading a pipe or a device might never end
        raise OSError(errno.EINVAL, "not a regular file", str(path))
    return open(path, "rb")


def sha256(path: Path) -> str:
    with open_regular(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_stamp(path: StrPath) -> str:
    """What changes when the file does."""
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def fingerprint(digest: str) -> int:
    """The first 60 bits of a SHA-256: enough to recognise a photo, and they fit in an int64."""
    return int(digest[:15], 16)


def check_size(name: object, size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise EventrecError(f"{name} is over the limit of {limit // 10**6:,} MB for such a file.")


def check_unpacked_size(archive: Path) -> None:
    """Refuse a ZIP file that is too large unpacked. zipfile never exceeds the sizes it lists."""
    import zipfile

    with zipfile.ZipFile(archive) as opened:
        check_size(f"{archive}, unpacked,", sum(member.file_size for member in opened.infolist()))


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """A file that a user typed or saved, with or without a byte-order mark."""
    check_size(path, path.stat().st_size, limit)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise EventrecError(
            f"{path} is not UTF-8 text; save it as UTF-8 ('CSV UTF-8' in a spreadsheet)."
        ) from None


@contextmanager
def atomic(path: Path, sync: bool = True) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block finishes.

    Without `sync` it is quicker, but a power failure may leave the file empty.
    """
    folder = os.path.dirname(os.path.abspath(path))
    if not os.path.isdir(folder):
        os.makedirs(folder, exist_ok=True)
    _sweep(folder)
    partial = path.with_name(f"{_PARTIAL}{os.getpid()}-{secrets.token_hex(4)}.partial")
    try:
        yield partial
        if sync:
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    except BaseException as error:
        with suppress(OSError):
            partial.unlink()
        is_ours = isinstance(error, OSError) and error.filename in (None, str(partial))
        if isinstance(error, OSError) and is_ours and error.errno in NO_ROOM:
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


def copy_attributes(old: Path, new: Path) -> None:
    """Give a file that will replace `old` its owner, mode and extended attributes.

    Shares and memory cards refuse some of these, and only root may give a file away.
    """
    status = old.stat()
    set_owner_and_mode(new, status, stat.S_IMODE(status.st_mode))
    if sys.platform == "linux":
        with suppress(OSError):
            for name in os.listxattr(old):
                with suppress(OSError):
                    os.setxattr(new, name, os.getxattr(old, name))
    elif sys.platform == "darwin":  # where Python has no functions for Finder's tags and comments
        import ctypes

        acl, extended_attributes = 1, 4  # as in copyfile.h
        ctypes.CDLL(None).copyfile(bytes(old), bytes(new), None, acl | extended_attributes)


def set_owner_and_mode(path: Path, owner: os.stat_result, mode: int) -> None:
    """As far as the file system and this user's rights allow."""
    now = path.stat()
    if sys.platform != "win32" and (now.st_uid, now.st_gid) != (owner.st_uid, owner.st_gid):
        for user in (owner.st_uid, -1):  # a member of the group can set that alone
            with suppress(OSError):
                os.chown(path, user, owner.st_gid)
                break
    with suppress(OSError):
        path.chmod(mode)


def refuse_read_only(path: Path) -> None:
    """Root may write to any file, but one that nobody has write permission for is protected."""
    if not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise OSError(errno.EROFS, "it is read-only", str(path))


@lru_cache(maxsize=256)
def _sweep(folder: str) -> None:
    """Delete what this machine's killed processes left half written."""
    with suppress(OSError, ValueError), os.scandir(folder) as scan:
        for entry in scan:
            if entry.name.startswith(_PARTIAL):
                pid = int(entry.name.removeprefix(_PARTIAL).split("-")[0])
                if not _running(pid):
                    os.unlink(entry)


def _running(pid: int) -> bool:
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)


def check_writable(path: Path, force: bool) -> None:
    """Refuse, before any long work, an output that exists or can't be made."""
    if path.is_dir():
        raise EventrecError(f"{path} is a folder; give the name of a file to write.")
    if path.exists() and not force:
        raise EventrecError(f"{path} already exists; write elsewhere or add --force to replace it.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise EventrecError(f"Can't write {path}, because {folder} is not a writable folder.")


def new_folder(runs: Path = Path("runs")) -> Path:
    """The random part keeps apart runs that start in the same second."""
    return runs / f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(2)}"
