"""The processes that torchrun started, or this one alone."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, distributed


def size() -> int:
    return distributed.get_world_size() if _joined() else 1


def rank() -> int:
    return distributed.get_rank() if _joined() else 0


def leaders(number: int, device: torch.device) -> int:
    """The first process's number. Only that process reads or writes checkpoints."""
    copy_leaders([box := torch.tensor(number, device=device)])
    return int(box)


def copy_leaders(tensors: Iterable[Tensor]) -> None:
    for tensor in tensors if _joined() else ():
        shared = tensor.detach().contiguous()
        distributed.broadcast(shared, 0)
        tensor.detach().copy_(shared)


def total(tensor: Tensor) -> float:
    if _joined():
        distributed.all_reduce(tensor)
    return float(tensor)


@contextmanager
def together(device: torch.device) -> Iterator[None]:
    """Train as a team inside the block. After it the first process goes on, and the others exit."""
    if int(os.environ.get("WORLD_SIZE", 1)) < 2 or "MASTER_ADDR" not in os.environ:
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    leader = rank() == 0
    try:
        yield
        distributed.barrier()
    finally:
        distributed.destroy_process_group()
    if not leader:
        raise SystemExit(0)
    del os.environ["WORLD_SIZE"]  # from here on this process is alone


def _joined() -> bool:
    return distributed.is_available() and distributed.is_initialized()
