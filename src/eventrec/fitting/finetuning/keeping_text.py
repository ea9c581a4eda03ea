"""Fine-tuning that leaves a network's vectors comparable with its texts.

The last layers are trained under a classifier that was fitted, with the class names, to the frozen
network. Their weights can then be moved part of the way back, as in WiSE-FT (Wortsman et al.).
"""

import tempfile
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.errors import EventrecError
from eventrec.fitting.finetuning.learner import UnderClassifier
from eventrec.fitting.finetuning.network import Job, Train
from eventrec.fitting.finetuning.samples import Crops, Descriptors, Samples
from eventrec.fitting.finetuning.schedule import make_text_schedule
from eventrec.inference.backbone import load_backbone
from eventrec.inference.extractor import Extractor
from eventrec.inference.hardware import fastest_float
from eventrec.model.rows import MemoryRows
from eventrec.photos.labelled import numbered
from eventrec.plugin import HasTail, State
from eventrec.recipes.adapted import Adapted
from eventrec.recipes.components import create
from eventrec.recipes.defaults import defaults
from eventrec.recipes.recipe import Choice
from eventrec.recipes.tuned import Tuned
from eventrec.terminal import progress


def keeping_text(job: Job, texts: Tensor, wording: object) -> Tuned:
    """`texts` (K, D) are those of the photos' classes. `wording` is all that they depend on."""
    backbone, component = job.backbone, job.backbone.component
    schedule = make_text_schedule(job.settings, len(job.photos.paths), component.layers)
    classes, labels = numbered(job.photos.labels)
    hardware = backbone.hardware
    if hardware.precision == "int8":
        hardware = replace(hardware, precision=fastest_float(hardware.device))
    kept_layer = schedule.frozen[0] if schedule.frozen and isinstance(component, HasTail) else None

    def fit(run_schedule: Train) -> State:
        # Beside the cache where it can be, since the system's temporary folder is often in memory.
        with tempfile.TemporaryFile(dir=job.folder and job.folder.parent) as file:
            maps = _MapFile(file, len(labels))
            vectors = _run_frozen(job, kept_layer, maps)
            rows = MemoryRows(vectors, [vectors.shape[1]])
            classifier = create("classifier", Choice(defaults().text_classifier))
            classifier.fit(rows, torch.tensor(labels), classes, job.seed, texts)
            samples: Samples = Descriptors(maps.read, labels, schedule.dropout, job.seed)
            if kept_layer is None:
                samples = Crops(job.photos.paths, labels, component.preprocessing, job.seed, False)
            learner = UnderClassifier(
                component, backbone.weights, schedule, hardware, samples(0), classifier.scores
            )
            trained = {
                name: p.detach() for name, p in learner.named_parameters() if p.requires_grad
            }
            before = {name: tensor.clone() for name, tensor in trained.items()}
            run_schedule(learner, samples)
        return {name: before[name].lerp(tensor, schedule.mix) for name, tensor in trained.items()}

    return job.run(Adapted, schedule, fit, wording)


class _MapFile:
    """Each photo's descriptors (N, C) in bfloat16. For SigLIP 2 that is 0.3 MB."""

    def __init__(self, file: BinaryIO, photos: int):
        self._file, self._photos = file, photos
        self._shape: tuple[int, ...] = ()

    def write(self, photo: int, descriptors: Tensor) -> None:
        values = descriptors.cpu().bfloat16().contiguous().view(torch.int16).numpy()
        self._shape = (self._photos, *values.shape)
        self._file.seek(photo * values.nbytes)
        self._file.write(values.tobytes())
        self._file.flush()

    def read(self, photo: int) -> Tensor:
        mapped = np.memmap(self._file, np.int16, "r", shape=self._shape)
        return torch.tensor(mapped[photo]).view(torch.bfloat16)


def _run_frozen(job: Job, kept_layer: str | None, maps: _MapFile) -> Tensor:
    """The photos' vectors (N, D). The descriptors of `kept_layer` go to `maps`."""
    start, paths = job.backbone, job.photos.paths
    last = start.component.layers.usual_global
    layers = [kept_layer, last] if kept_layer else [last]
    request = replace(start.request, layers=layers, int8_ranges=start.runner.int8_ranges)
    backbone = load_backbone(request, start.hardware)
    vectors: dict[int, Tensor] = {}
    with progress("Running the frozen layers", len(paths)) as advance:
        for batch in Extractor([backbone], "single", None).batches(paths):
            for place, photo in enumerate(batch.photos):
                if photo.error:
                    raise EventrecError(
                        f"{paths[photo.index]} can't be read ({photo.error}); mend or remove it."
                    )
                own = {name: groups[0][place] for name, groups in batch.maps[backbone].items()}
                vectors[photo.index] = own[last].flatten().to("cpu", torch.float32, copy=True)
                if kept_layer:
                    maps.write(photo.index, own[kept_layer].flatten(0, 2))
                advance(1)
    return F.normalize(torch.stack([vectors[number] for number in range(len(paths))]))
