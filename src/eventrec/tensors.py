"""Safetensors files with a JSON header and a checksum: models, fine-tuned networks, checkpoints."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from eventrec.errors import EventrecError, reason
from eventrec.files import atomic, check_size, open_regular

if TYPE_CHECKING:
    from torch import Tensor


def write_tensors(
    path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None
) -> None:
    from safetensors import SafetensorError
    from safetensors.torch import save_file

    plain, seen = {}, set()
    for name, tensor in tensors.items():
        tensor = tensor.detach().cpu().contiguous()
        memory = tensor.untyped_storage().data_ptr()
        # safetensors refuses tensors that share memory.
        plain[name] = tensor.clone() if memory in seen else tensor
        seen.add(memory)
    with atomic(path) as partial:
        partial.touch()
        mode = partial.stat().st_mode
        try:
            save_file(plain, partial, metadata)
        except SafetensorError as error:
            raise EventrecError(f"{path} can't be written ({reason(error)}).") from error
        partial.chmod(mode)  # the library makes files that only their owner can read


def write_checked(
    path: Path, kind: str, version: int, header: object, tensors: Mapping[str, Tensor]
) -> None:
    text = json.dumps(msgspec.to_builtins(header))
    about = {"eventrec": kind, "format": str(version), "header": text}
    write_tensors(path, tensors, about | {"sha256": checksum(text, tensors)})


def read_checked[Header](
    path: Path, kind: str, version: int, header: type[Header], *, with_tensors: bool = True
) -> tuple[Header, dict[str, Tensor]]:
    """The header and tensors that `write_checked` wrote. The checksum needs `with_tensors`."""
    from safetensors import SafetensorError, safe_open

    open_regular(path).close()
    check_size(path, path.stat().st_size)
    try:
        with safe_open(path, "pt") as file:
            about: dict[str, Any] = file.metadata() or {}
            held = about.get("eventrec", "set of other tensors")
            if held != kind:
                raise ValueError(f"it holds a {held}")
            found = int(about.get("format", ""))
            if found > version:
                raise EventrecError(f"{path} has the newer format {found}; upgrade eventrec.")
            names = file.keys() if with_tensors else []
            tensors = {name: file.get_tensor(name) for name in names}
        text = about.get("header", "")
        if with_tensors and checksum(text, tensors) != about.get("sha256"):
            raise ValueError("its checksum is wrong")
        return msgspec.convert(json.loads(text), header), tensors
    except (SafetensorError, ValueError, RecursionError) as error:
        raise EventrecError(
            f"{path} is damaged or not an eventrec {kind} ({reason(error)}); "
            "copy it again, or make a new one."
        ) from None


def checksum(text: str, tensors: Mapping[str, Tensor]) -> str:
    import torch

    digest = hashlib.sha256(text.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The tensors with "PREFIX." in front of their names."""
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def inside(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The reverse of `under`."""
    start = f"{prefix}."
    return {name.removeprefix(start): t for name, t in tensors.items() if name.startswith(start)}
