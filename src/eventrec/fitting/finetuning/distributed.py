"""The processes that torchrun started, or this one alone."""

import gc
import importlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor, distributed

# Set only inside `process_group`. A group that the calling program made is never ours to use.
_in_group = ContextVar("in_group", default=False)


def world_size() -> int:
    return distributed.get_world_size() if _in_group.get() else 1


def rank() -> int:
    return distributed.get_rank() if _in_group.get() else 0


def from_first_process(number: int, device: torch.device) -> int:
    """The first process's number. Only that process reads or writes checkpoints."""
    shared = torch.tensor(number, device=device)
    copy_from_first_process([shared])
    return int(shared)


def copy_from_first_process(tensors: Iterable[Tensor]) -> None:
    if not _in_group.get():
        return
    for tensor in tensors:
        shared = tensor.detach().contiguous()
        distributed.broadcast(shared, 0)
        tensor.detach().copy_(shared)


def sum_over_processes(tensor: Tensor) -> float:
    if _in_group.get():
        distributed.all_reduce(tensor)
    return float(tensor)


@contextmanager
def process_group(device: torch.device) -> Iterator[None]:
    """Train together inside the block. After it the first process goes on, and the others exit.

    In a program that has its own process group, each process trains alone and goes on.
    """
    if not _started_by_torchrun() or distributed.is_initialized():
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    # Gloo's threads end only when the last reference to the group goes, and one that asks for the
    # GIL while the interpreter shuts down aborts the process. This module, which the first
    # optimizer imports, keeps the group that exists at its import in default arguments for good.
    importlib.import_module("torch.distributed.nn")
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    token = _in_group.set(True)
    is_first = rank() == 0
    try:
        yield
        distributed.barrier()
    finally:
        _in_group.reset(token)
        gc.collect()  # DistributedDataParallel holds the group too, from a reference cycle
        distributed.destroy_process_group()
    if not is_first:
        raise SystemExit(0)
    del os.environ["WORLD_SIZE"]  # from here on this process is alone


def _started_by_torchrun() -> bool:
    return int(os.environ.get("WORLD_SIZE", 1)) > 1 and "MASTER_ADDR" in os.environ
