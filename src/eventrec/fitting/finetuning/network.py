"""Fine-tuning one network. Finished networks and checkpoints are kept in the cache folder."""

import hashlib
import random
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import compress
from pathlib import Path
from typing import Self

import torch

from eventrec.errors import EventrecError, reason
from eventrec.files import fingerprint
from eventrec.fitting.finetuning import distributed
from eventrec.fitting.finetuning.learner import Learner
from eventrec.fitting.finetuning.loop import train
from eventrec.fitting.finetuning.samples import Samples
from eventrec.fitting.finetuning.schedule import make_schedule
from eventrec.inference.backbone import LoadedBackbone
from eventrec.photos import decode
from eventrec.photos.find import LeftOut
from eventrec.photos.label_file import Entry
from eventrec.photos.labelled import numbered
from eventrec.photos.prefetch import prefetched
from eventrec.recipes.recipe import FineTune
from eventrec.recipes.tuned import SUFFIX, Tuned, TunedHeader
from eventrec.terminal import counted, log, progress


@dataclass
class TrainingPhotos:
    paths: list[Path]
    labels: list[str]
    digests: list[str]

    @classmethod
    def read(
        cls, entries: Sequence[Entry], digest: Callable[[Path], str], left_out: LeftOut
    ) -> Self:
        """Broken photos are found first, so that every process draws from the same list."""

        def check(entry: Entry) -> str | Exception:
            try:
                decode.decode(entry.path, 32)
                return digest(entry.path)
            except (OSError, decode.BrokenPhoto) as error:
                return error

        photos = cls([], [], [])
        with progress("Checking photos", len(entries)) as advance:
            for entry, result in zip(entries, prefetched(check, entries), strict=True):
                if isinstance(result, Exception):
                    left_out.skip(entry.path, reason(result))
                else:
                    photos.paths.append(entry.path)
                    photos.labels.append(str(entry.label))
                    photos.digests.append(result)
                advance(1)
        return photos

    def without(self, share: float, seed: int) -> Self:
        """Less that share of each class: at least one photo, if that leaves the class two."""
        by_class: dict[str, set[str]] = {}
        for label, digest in zip(self.labels, self.digests, strict=True):
            by_class.setdefault(label, set()).add(digest)
        draw, held_out = random.Random(seed), set()
        for own in by_class.values():
            if share and len(own) > 2:
                held_out.update(draw.sample(sorted(own), max(1, round(share * len(own)))))
        kept = [digest not in held_out for digest in self.digests]
        return type(self)(
            list(compress(self.paths, kept)),
            list(compress(self.labels, kept)),
            list(compress(self.digests, kept)),
        )


def fine_tune(
    backbone: LoadedBackbone,
    photos: TrainingPhotos,
    settings: FineTune,
    seed: int,
    folder: Path | None,
) -> Tuned:
    """Train, or find in `folder` that this very job is done or begun."""
    component, hardware = backbone.component, backbone.hardware
    layers = component.layers.local + component.layers.pooled
    schedule = make_schedule(settings, len(photos.paths), layers)
    job = (
        backbone.request.identity,
        backbone.sha256,
        component.preprocessing,
        decode.VERSION,
        schedule,
        seed,
    )
    text = repr((*job, hardware.precision, photos.labels, photos.digests))
    key = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    if distributed.from_first_process(fingerprint(key), hardware.device) != fingerprint(key):
        raise EventrecError("The processes have different photos, weights or settings; match them.")
    result = checkpoint = tuned = None
    if folder and distributed.rank() == 0:
        result, checkpoint = folder / f"{key}{SUFFIX}", folder / f"{key}.checkpoint"
        with suppress(EventrecError):
            tuned = Tuned.read(result)
    if distributed.from_first_process(tuned is not None, hardware.device):
        log.info("%s was fine-tuned in the same way before; using that.", backbone.name)
        # The other processes only have to wait.
        return tuned or Tuned(TunedHeader(*backbone.request.architecture))

    log.info(
        "Fine-tuning %s: %s of %d crops.",
        backbone.name,
        counted(schedule.steps, "step"),
        schedule.batch,
    )
    classes, labels = numbered(photos.labels)
    samples = Samples(photos.paths, labels, component.preprocessing, seed, schedule.paper)
    probe = [samples(number) for number in range(8)]
    learner = Learner(component, backbone.weights, len(classes), schedule, hardware, probe)
    loss = train(learner, samples, schedule, settings, checkpoint, f"Fine-tuning {backbone.name}")
    log.info("Fine-tuned %s to a training loss of %.3f.", backbone.name, loss)

    state = {name: tensor.cpu() for name, tensor in learner.state_dict().items()}
    seen = [torch.tensor([fingerprint(digest) for digest in photos.digests])]
    if isinstance(component, Tuned):
        seen.append(component.fingerprints)
    state["fingerprints"] = torch.cat(seen).unique()
    about = asdict(schedule) | {"seed": seed, "loss": loss, "from_sha256": backbone.sha256}
    tuned = Tuned(TunedHeader(*backbone.request.architecture, classes, about), state)
    if result and checkpoint:
        tuned.save(result)
        checkpoint.unlink(missing_ok=True)
    return tuned
