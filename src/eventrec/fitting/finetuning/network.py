"""Fine-tuning one network. Finished networks and checkpoints are kept in the cache folder."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import torch

from eventrec.errors import EventrecError
from eventrec.files import fingerprint
from eventrec.fitting.finetuning import distributed
from eventrec.fitting.finetuning.learner import Learner, WithNewLayer
from eventrec.fitting.finetuning.loop import train
from eventrec.fitting.finetuning.photos import TrainingPhotos
from eventrec.fitting.finetuning.samples import Crops, Samples
from eventrec.fitting.finetuning.schedule import Schedule, make_schedule
from eventrec.inference.backbone import LoadedBackbone
from eventrec.photos import decode
from eventrec.photos.labelled import numbered
from eventrec.plugin import State
from eventrec.recipes.recipe import FineTune
from eventrec.recipes.tuned import SUFFIX, Tuned, TunedHeader
from eventrec.terminal import counted, log

# Runs the schedule on a learner, which it changes.
Train = Callable[[Learner, Samples], None]


@dataclass(frozen=True)
class Job:
    backbone: LoadedBackbone
    photos: TrainingPhotos
    settings: FineTune
    seed: int
    folder: Path | None  # of finished networks and checkpoints

    def run(
        self, kind: type[Tuned], schedule: Schedule, fit: Callable[[Train], State], *more: object
    ) -> Tuned:
        """Train, or find that this very job is done or begun. `fit` also depends on `more`."""
        backbone, device = self.backbone, self.backbone.hardware.device
        key = self._key(schedule, more)
        if distributed.from_first_process(fingerprint(key), device) != fingerprint(key):
            raise EventrecError(
                "The processes have different photos, weights or settings; match them."
            )
        result = checkpoint = tuned = None
        if self.folder and distributed.rank() == 0:
            result, checkpoint = self.folder / f"{key}{SUFFIX}", self.folder / f"{key}.checkpoint"
            with suppress(EventrecError):
                tuned = kind.read(result)
        if distributed.from_first_process(tuned is not None, device):
            log.info("%s was fine-tuned in the same way before; using that.", backbone.name)
            # The other processes only have to wait.
            return tuned or kind(TunedHeader(*backbone.request.architecture))

        title = f"Fine-tuning {backbone.name}"
        about = asdict(schedule) | {"seed": self.seed, "from_sha256": backbone.sha256}

        def run_schedule(learner: Learner, samples: Samples) -> None:
            log.info("%s: %s of %d photos.", title, counted(schedule.steps, "step"), schedule.batch)
            about["loss"] = train(learner, samples, schedule, self.settings, checkpoint, title)
            log.info("Fine-tuned %s to a training loss of %.3f.", backbone.name, about["loss"])

        state = {name: tensor.cpu() for name, tensor in fit(run_schedule).items()}
        seen = [torch.tensor([fingerprint(digest) for digest in self.photos.digests])]
        if isinstance(backbone.component, Tuned):
            seen.append(backbone.component.fingerprints)
        state["fingerprints"] = torch.cat(seen).unique()
        classes, _ = numbered(self.photos.labels)
        tuned = kind(TunedHeader(*backbone.request.architecture, classes, about), state)
        if result and checkpoint:
            tuned.save(result)
            checkpoint.unlink(missing_ok=True)
        return tuned

    def _key(self, schedule: Schedule, more: object) -> str:
        backbone, photos = self.backbone, self.photos
        network = (backbone.request.identity, backbone.sha256, backbone.hardware.precision)
        pixels = (backbone.component.preprocessing, decode.VERSION)
        text = repr((network, pixels, schedule, self.seed, photos.labels, photos.digests, more))
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def with_new_layer(job: Job) -> Tuned:
    """The paper's way: the whole network is trained with a new last layer."""
    backbone, component = job.backbone, job.backbone.component
    layers = component.layers.local + component.layers.pooled
    schedule = make_schedule(job.settings, len(job.photos.paths), layers)

    def fit(run_schedule: Train) -> State:
        classes, labels = numbered(job.photos.labels)
        paper = schedule.kind == "paper"
        crops = Crops(job.photos.paths, labels, component.preprocessing, job.seed, paper)
        probe = [crops(number) for number in range(8)]
        learner = WithNewLayer(
            component, backbone.weights, schedule, backbone.hardware, probe, len(classes)
        )
        run_schedule(learner, crops)
        return learner.state_dict()

    return job.run(Tuned, schedule, fit)
