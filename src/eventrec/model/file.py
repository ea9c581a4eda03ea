"""The model file: safetensors with a JSON header. docs/formats.md describes it."""

import hashlib
import json
from pathlib import Path
from typing import Any

import msgspec
import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open

from eventrec.errors import EventrecError, reason
from eventrec.features.engine import Precision
from eventrec.files import atomic, open_regular
from eventrec.photos.find import must_exist
from eventrec.plugin import Positive, State

FORMAT = 1
FILE_NAME = "model.eventrec"


class StreamRecord(msgspec.Struct):
    layers: list[str]
    encoders: int
    weights_sha256: str | None
    weights_path: str | None  # of user-supplied weights


class Header(msgspec.Struct):
    recipe: dict[str, Any]
    classes: list[str]
    streams: list[StreamRecord]
    packages: dict[str, str]  # "kind name" -> the package that offered it
    precision: Precision
    temperature: Positive
    seed: int


def write_model(path: Path, header: Header, tensors: State) -> None:
    text = json.dumps(msgspec.to_builtins(header))
    # Copies, because safetensors refuses tensors that share memory.
    plain = {name: t.to("cpu", copy=True).contiguous() for name, t in tensors.items()}
    metadata = {"eventrec_format": str(FORMAT), "header": text, "sha256": _checksum(text, plain)}
    with atomic(path) as partial:
        partial.write_bytes(safetensors.torch.save(plain, metadata))


def read_model(path: Path) -> tuple[Header, State]:
    must_exist(path)
    open_regular(path).close()
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if (version := int(metadata.get("eventrec_format", 0))) > FORMAT:
                raise EventrecError(f"{path} has the newer format {version}; upgrade eventrec.")
            if version < 1:
                raise ValueError("it holds other tensors")
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        text = metadata.get("header", "")
        if _checksum(text, tensors) != metadata.get("sha256"):
            raise ValueError("its checksum is wrong")
        return msgspec.convert(json.loads(text), Header), tensors
    except (SafetensorError, ValueError) as error:
        raise EventrecError(
            f"{path} is damaged or not an eventrec model ({reason(error)}); "
            "copy it again, or make a new one with `eventrec run`."
        ) from None


def _checksum(header: str, tensors: State) -> str:
    digest = hashlib.sha256(header.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
