"""Photos for the page, by number. What is sent is always a new JPEG, and never a file itself."""

import hashlib

from starlette.requests import Request
from starlette.responses import Response

from eventrec.files import file_stamp
from eventrec.inference.cache import Cache
from eventrec.library.locating import locate
from eventrec.photos import decode
from eventrec.photos.thumbnails import thumbnail
from eventrec.review.desk import Desk
from eventrec.review.session import NotFound

# The box and the JPEG quality.
SIZES = {"thumbnail": ((480, 360), 78), "large": ((2400, 1600), 85)}


def picture(desk: Desk, cache: Cache | None, request: Request) -> Response:
    photo, size = request.path_params["photo"], request.path_params["size"]
    if size not in SIZES or photo not in desk.collection.rows:
        raise NotFound("There is no such photo.")
    with desk.library() as library:
        path = locate(library, photo)
    if path is None:
        raise NotFound("The photo's file is missing.")
    about = (path, file_stamp(path), SIZES[size], decode.VERSION)
    key = hashlib.sha256(ascii(about).encode()).digest()
    # The browser asks each time, so that a file that has gone looks missing.
    headers = {"ETag": f'"{key.hex()[:32]}"', "Cache-Control": "private, no-cache"}
    if request.headers.get("If-None-Match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    cache = cache if size == "thumbnail" else None
    data = cache.get(key) if cache else None
    if not data:
        data = thumbnail(path, *SIZES[size])
        if cache:
            cache.put(key, data)
    return Response(data, media_type="image/jpeg", headers=headers)
