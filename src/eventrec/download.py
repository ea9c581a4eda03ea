"""Downloads that are checked, and leave no partial file."""

import hashlib
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from eventrec.errors import EventrecError, reason
from eventrec.files import atomic, check_size
from eventrec.terminal import log, progress

TIMEOUT = 8  # seconds of silence


class DownloadError(EventrecError):
    def __init__(self, url: str, path: Path, cause: str):
        super().__init__(f"{url} can't be downloaded ({cause}); try again, or save it as {path}.")
        self.cause = cause


def download(url: str, path: Path, sha256: str | None) -> str:
    """Returns the file's SHA-256, which must start with `sha256` if that is known."""
    log.info("Downloading %s.", url)
    digest = hashlib.sha256()
    try:
        with urlopen(url, timeout=TIMEOUT) as response, atomic(path) as partial:
            size = getattr(response, "length", None)
            with (
                partial.open("wb") as file,
                progress(path.name, size, in_bytes=True) as advance,
            ):
                while chunk := response.read(2**20):
                    check_size(url, max(size or 0, file.tell()))
                    file.write(chunk)
                    digest.update(chunk)
                    advance(len(chunk))
            if size and partial.stat().st_size < size:
                raise HTTPException("the connection was cut")
            if not digest.hexdigest().startswith(sha256 or ""):
                raise HTTPException("its SHA-256 is not the published one")
    except (OSError, ValueError, HTTPException) as error:
        raise DownloadError(url, path, reason(error)) from error
    return digest.hexdigest()
