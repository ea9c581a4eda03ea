"""What both pages share: templates that escape all text, and thumbnails."""

import base64
import html
from collections.abc import Iterable
from pathlib import Path

import jinja2

from eventrec.files import atomic
from eventrec.photos import thumbnails
from eventrec.photos.decode import BrokenPhoto
from eventrec.photos.prefetch import prefetched
from eventrec.terminal import printable

BOX = (256, 192)
_ALLOWED = "allow-scripts allow-forms"  # a form closes the dialog


def write_page(path: Path, template: str, **values: object) -> None:
    with atomic(path) as partial, partial.open("wb") as file:
        _template(template).stream(values).dump(file, "utf-8", "backslashreplace")


def framed_page(template: str, **values: object) -> str:
    """For a notebook. The frame keeps the page's styles and scripts apart from the notebook's."""
    page = html.escape(_template(template).render(values))
    style = "width: 100%; height: 36em; border: 1px solid #8884"
    return f'<iframe title="Report" sandbox="{_ALLOWED}" style="{style}" srcdoc="{page}"></iframe>'


def _template(name: str) -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": _percent, "number": "{:,}".format, "plain": printable}
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates.get_template(name)


def _percent(share: float | None) -> str:
    return "\N{EN DASH}" if share is None else f"{100 * share:.1f}"


def thumbnail(photo: Path) -> bytes:
    """A JPEG with no metadata; empty if the photo can no longer be read."""
    try:
        return thumbnails.thumbnail(photo, BOX, quality=65)
    except BrokenPhoto:
        return b""


def inline_thumbnails(photos: Iterable[Path]) -> dict[Path, str]:
    """Each photo's thumbnail as a data URL; empty if the photo can no longer be read."""
    paths = list(dict.fromkeys(photos))
    return dict(zip(paths, map(_data_url, prefetched(thumbnail, paths)), strict=True))


def _data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" if jpeg else ""
