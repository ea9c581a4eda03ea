"""Reads and replaces a photo's XMP and IPTC as whole blocks, so that no other tag is rewritten."""

import base64
import hashlib
from dataclasses import dataclass
from pathlib import Path

import pillow_heif
from lxml import etree

from eventrec.errors import reason
from eventrec.keywords.embedding.exiftool import ExifTool

# Adobe's DNG converter and Lightroom write only XMP into a DNG.
_WITH_IPTC = ("JPEG", "MPO", "TIFF")
_HEIF = ("HEIC", "HEIF")
_WRITABLE = (*_WITH_IPTC, *_HEIF, "DNG", "PNG", "APNG")
# Maker notes may say where in the file a preview or a recipe is, after a JPEG's image.
_POINTERS = ("PreviewImageStart", "PreviewImage", "VRDOffset", "OriginalDecisionDataOffset")
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"


@dataclass(frozen=True)
class Blocks:
    """A block that the file lacks is empty."""

    format: str
    xmp: bytes
    iptc: bytes | None  # None where it is to be left alone
    iptc_digest: str  # Photoshop's MD5 of the IPTC block, when it last agreed with the XMP
    has_pointers: bool


def read_blocks(exiftool: ExifTool, photo: Path) -> Blocks:
    """`photo` is in ExifTool's folder."""
    wanted = ["-FileType", "-XMP:XMP", "-IPTC:IPTC", "-IPTCDigest", "-Error"]
    wanted += [f"-MakerNotes:{name}" for name in _POINTERS]
    answer = exiftool.read(["-X", "-b", "-a", "-e", *wanted, photo.name])
    found: dict[str, list[bytes]] = {}
    for tag in etree.fromstring(answer, etree.XMLParser(huge_tree=True)).iterfind("*/*"):
        text = tag.text or ""
        value = base64.b64decode(text) if tag.get(f"{_RDF}datatype") else text.encode()
        found.setdefault(etree.QName(tag).localname, []).append(value)
    if "Error" in found:
        raise ValueError(f"ExifTool refuses it ({found['Error'][0].decode()})")
    kind = found.get("FileType", [b"unknown"])[0].decode()
    if kind not in _WRITABLE:
        raise ValueError(f"its format is really {kind}, which keywords are not embedded in")
    if kind in _HEIF:  # ExifTool also lists the packets of gain maps and depth maps
        found["XMP"] = [_primary_xmp(photo)]
    # ExifTool would put the one new block in the place of each.
    xmp, iptc = set(found.get("XMP", [b""])), set(found.get("IPTC", [b""]))
    if len(xmp) > 1:
        raise ValueError("it has several XMP packets that differ")
    return Blocks(
        format=kind,
        xmp=xmp.pop(),
        iptc=iptc.pop() if kind in _WITH_IPTC and len(iptc) == 1 else None,
        iptc_digest=found.get("IPTCDigest", [b""])[0].decode(),
        has_pointers=any(value != b"0" for name in _POINTERS for value in found.get(name, ())),
    )


def _primary_xmp(heif: Path) -> bytes:
    try:
        return pillow_heif.open_heif(heif).info.get("xmp") or b""
    except (EOFError, RuntimeError, SyntaxError) as error:
        raise ValueError(reason(error)) from None


def write_blocks(exiftool: ExifTool, photo: Path, old: Blocks, new: Blocks, copy: Path) -> None:
    arguments = [_assign(exiftool, "XMP", new.xmp)]
    if old.iptc is not None and new.iptc is not None and new.iptc != old.iptc:
        iptc = new.iptc
        if new.format == "TIFF":  # which stores it as 32-bit numbers
            iptc += bytes(-len(iptc) % 4)
        arguments.append(_assign(exiftool, "IPTC", iptc))
        # A digest that doesn't match tells Adobe's programs to prefer IPTC, so keep its meaning.
        if old.iptc_digest == _md5(old.iptc):
            arguments.append(f"-Photoshop:IPTCDigest={_md5(iptc)}")
    if old.has_pointers:  # otherwise a JPEG's EXIF is copied byte for byte
        arguments.append("-ForceWrite=EXIF")  # last: ExifTool 12.57 dies if a deletion follows it
    with copy.open("wb") as output:
        exiftool.run([*arguments, "-o", "-", photo.name], output)


def _assign(exiftool: ExifTool, name: str, block: bytes) -> str:
    if not block:
        return f"-{name}:all="
    (exiftool.folder / name).write_bytes(block)
    return f"-{name}:{name}<={name}"


def _md5(block: bytes) -> str:
    return hashlib.md5(block, usedforsecurity=False).hexdigest()
