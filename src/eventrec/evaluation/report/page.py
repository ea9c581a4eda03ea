"""What both pages share: templates that escape all text, and thumbnails."""

import base64
import io
import math
from collections.abc import Iterable
from pathlib import Path

import jinja2

from eventrec.files import atomic
from eventrec.photos.decode import BrokenPhoto, decode
from eventrec.photos.prefetch import prefetched
from eventrec.terminal import printable

BOX = (256, 192)


def write_page(path: Path, template: str, **values: object) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": lambda x: f"{100 * x:.1f}", "plain": printable}
    with atomic(path) as partial, partial.open("wb") as file:
        templates.get_template(template).stream(values).dump(file, "utf-8", "backslashreplace")


def thumbnail(photo: Path) -> bytes:
    """A JPEG with no metadata; empty if the photo can no longer be read."""
    try:
        image = decode(photo, min(BOX))
    except BrokenPhoto:
        return b""
    scale = min(1, BOX[0] / image.width, BOX[1] / image.height)
    image = image.resize((math.ceil(scale * image.width), math.ceil(scale * image.height)))
    image.info.clear()
    data = io.BytesIO()
    image.save(data, "JPEG", quality=65)
    return data.getvalue()


def inline_thumbnails(photos: Iterable[Path]) -> dict[Path, str]:
    """Each photo's thumbnail as a data URL."""
    paths = list(dict.fromkeys(photos))
    coded = (base64.b64encode(data).decode() for data in prefetched(thumbnail, paths))
    return {path: f"data:image/jpeg;base64,{text}" for path, text in zip(paths, coded, strict=True)}
