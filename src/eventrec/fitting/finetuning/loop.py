"""Mini-batch training, with accumulation and checkpoints."""

import math
import time
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from eventrec.errors import EventrecError, GpuOutOfMemory, UsageError, is_gpu_out_of_memory
from eventrec.fitting.finetuning import distributed
from eventrec.fitting.finetuning.learner import Learner
from eventrec.fitting.finetuning.samples import Sample, Samples
from eventrec.fitting.finetuning.schedule import MOMENTUM, Schedule
from eventrec.photos.prefetch import prefetched
from eventrec.recipes.recipe import FineTune
from eventrec.tensors import read_checked, write_checked
from eventrec.terminal import log, progress

CPU_MICRO_BATCH = 16


def train(
    learner: Learner,
    samples: Samples,
    schedule: Schedule,
    settings: FineTune,
    checkpoint: Path | None,
    title: str,
) -> float:
    """Run the schedule, from the checkpoint if there is one. Returns the recent mean loss."""
    if schedule.batch < distributed.world_size():
        raise UsageError(
            f"A batch of {schedule.batch} is too small for {distributed.world_size()} processes."
        )
    device = learner.hardware.device
    head_factor = distributed.from_first_process(learner.head_factor, device)
    optimizer, state = _optimizer(learner, schedule, head_factor)
    mine = range(distributed.rank(), schedule.batch, distributed.world_size())
    micro = settings.micro_batch or _largest_micro_batch(learner, samples(0), len(mine))
    start = distributed.from_first_process(_resume(checkpoint, state), device)
    distributed.copy_from_first_process(state.values())
    network = DistributedDataParallel(learner) if distributed.world_size() > 1 else learner
    steps = range(start, schedule.steps)
    numbers = (step * schedule.batch + place for step in steps for place in mine)
    crops, saved = prefetched(samples, numbers, lead=len(mine)), time.monotonic()

    with progress(title, len(steps)) as advance, learner.hardware.exact():
        for step in steps:
            loss = _gradients(network, list(islice(crops, len(mine))), micro, schedule.batch)
            if not math.isfinite(loss):
                raise EventrecError(
                    f"Training diverged at step {step}; lower the rate with "
                    f"--set finetune.rate={schedule.rate / 10:g}."
                )
            for group in optimizer.param_groups:
                group["lr"] = group["factor"] * schedule.rate_at(step)
            optimizer.step()
            optimizer.zero_grad()
            state["loss"] += (loss - state["loss"]) / min(step + 1, 10)
            advance(1, f", loss {float(state['loss']):.3f}")
            if checkpoint and time.monotonic() - saved >= settings.checkpoint_seconds:
                write_checked(checkpoint, "checkpoint", 1, step + 1, state)
                saved = time.monotonic()
    return float(state["loss"])


def _optimizer(
    learner: Learner, schedule: Schedule, head_factor: int
) -> tuple[torch.optim.Optimizer, dict[str, Tensor]]:
    """The optimizer, and by name every tensor that a step changes."""
    trained = {name: p for name, p in learner.named_parameters() if p.requires_grad}
    groups = [
        {"params": [p for name, p in trained.items() if name.startswith(part)], "factor": factor}
        for part, factor in (("body.", 1), ("head.", head_factor))
    ]
    optimizer: torch.optim.Optimizer
    if schedule.kind == "text":
        optimizer = torch.optim.AdamW(groups, weight_decay=schedule.weight_decay, fused=True)
        kept: tuple[str, ...] = ("exp_avg", "exp_avg_sq", "step")
    else:
        optimizer = torch.optim.SGD(groups, momentum=MOMENTUM, weight_decay=schedule.weight_decay)
        kept = ("momentum_buffer",)
    state = {"loss": torch.zeros((), device=learner.hardware.device)}
    for name, parameter in trained.items():
        state[name] = parameter.detach()
        for key in kept:
            zeros = parameter.new_zeros(()) if key == "step" else torch.zeros_like(parameter)
            optimizer.state[parameter][key] = state[f"{key}.{name}"] = zeros
    return optimizer, state


def _gradients(network: nn.Module, samples: Sequence[Sample], micro: int, batch: int) -> float:
    """Accumulate the whole batch's mean gradient, and return its mean loss."""
    losses = []
    for start in range(0, len(samples), micro):
        waits = isinstance(network, DistributedDataParallel) and start + micro < len(samples)
        with network.no_sync() if waits else nullcontext():  # type: ignore[operator]
            loss = network(samples[start : start + micro]) / batch
            # DistributedDataParallel averages over processes.
            (loss * distributed.world_size()).backward()
        losses.append(loss.detach())
    return distributed.sum_over_processes(torch.stack(losses).sum())


def _largest_micro_batch(learner: Learner, sample: Sample, wanted: int) -> int:
    """Found before training, because a process can't retry a step that others are waiting on."""
    if learner.hardware.device.type == "cpu":
        return min(wanted, CPU_MICRO_BATCH)
    size = wanted
    while size:
        try:
            # Twice, since the second pass runs beside the gradients; with a quarter to spare.
            for _ in range(2):
                learner([sample] * (size + size // 4)).backward()
            return size
        except RuntimeError as error:
            if not is_gpu_out_of_memory(error):
                raise
            size //= 2
        finally:
            learner.zero_grad()
    raise GpuOutOfMemory("train fewer layers with --set finetune.freeze=LAYER")


def _resume(checkpoint: Path | None, state: dict[str, Tensor]) -> int:
    if not (checkpoint and checkpoint.exists()):
        return 0
    try:
        step, saved = read_checked(checkpoint, "checkpoint", 1, int)
    except EventrecError:
        log.warning("Starting again, because the checkpoint %s is damaged.", checkpoint)
        return 0
    for name, tensor in state.items():
        tensor.copy_(saved[name])
    log.info("Resuming after step %s.", f"{step:,}")
    return step
