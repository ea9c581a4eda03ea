"""The processes that torchrun started, or this one alone."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor, distributed

# Set only inside `together`. A process group that the calling program made is never ours to use.
_in_team = ContextVar("in_team", default=False)


def size() -> int:
    return distributed.get_world_size() if _in_team.get() else 1


def rank() -> int:
    return distributed.get_rank() if _in_team.get() else 0


def leaders(number: int, device: torch.device) -> int:
    """The first process's number. Only that process reads or writes checkpoints."""
    copy_leaders([box := torch.tensor(number, device=device)])
    return int(box)


def copy_leaders(tensors: Iterable[Tensor]) -> None:
    for tensor in tensors if _in_team.get() else ():
        shared = tensor.detach().contiguous()
        distributed.broadcast(shared, 0)
        tensor.detach().copy_(shared)


def total(tensor: Tensor) -> float:
    if _in_team.get():
        distributed.all_reduce(tensor)
    return float(tensor)


@contextmanager
def together(device: torch.device) -> Iterator[None]:
    """Train as a team inside the block. After it the first process goes on, and the others exit.

    In a program that has its own process group, each process trains alone and goes on.
    """
    if not _started_by_torchrun() or distributed.is_initialized():
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    token = _in_team.set(True)
    leader = rank() == 0
    try:
        yield
        distributed.barrier()
    finally:
        _in_team.reset(token)
        distributed.destroy_process_group()
    if not leader:
        raise SystemExit(0)
    del os.environ["WORLD_SIZE"]  # from here on this process is alone


def _started_by_torchrun() -> bool:
    return int(os.environ.get("WORLD_SIZE", 1)) > 1 and "MASTER_ADDR" in os.environ
