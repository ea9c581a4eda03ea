"""Downloads that are checked, and leave no partial file."""

import hashlib
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from eventrec.errors import EventrecError, reason
from eventrec.files import atomic
from eventrec.terminal import log, progress

TIMEOUT = 30  # seconds of silence


def download(url: str, path: Path, sha256: str) -> None:
    log.info("Downloading %s.", url)
    digest = hashlib.sha256()
    try:
        with urlopen(url, timeout=TIMEOUT) as response, atomic(path) as partial:
            with (
                partial.open("wb") as file,
                progress(path.name, response.length, in_bytes=True) as advance,
            ):
                while chunk := response.read(2**20):
                    file.write(chunk)
                    digest.update(chunk)
                    advance(len(chunk))
            if response.length:
                raise HTTPException("the connection was cut")
            if digest.hexdigest() != sha256:
                raise HTTPException("its SHA-256 is not the published one")
    except (OSError, HTTPException) as error:
        raise EventrecError(
            f"{url} can't be downloaded ({reason(error)}); try again, or save it as {path}."
        ) from error
