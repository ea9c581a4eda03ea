"""A recipe's fine-tuning step."""

from collections.abc import Sequence
from dataclasses import replace

from eventrec.errors import explain_gpu_memory
from eventrec.files import sha256
from eventrec.fitting.finetuning import distributed
from eventrec.fitting.finetuning.network import TrainingPhotos, fine_tune
from eventrec.fitting.finetuning.schedule import share_to_hold_out
from eventrec.inference.backbone import LoadedBackbone, load_backbone
from eventrec.model.pipeline import Pipeline
from eventrec.photos.find import LeftOut
from eventrec.photos.label_file import Entry
from eventrec.recipes.recipe import FineTune
from eventrec.recipes.tuned import Tuned


@explain_gpu_memory()
def fine_tuned(
    pipeline: Pipeline, sets: Sequence[Sequence[Entry]], seed: int, left_out: LeftOut
) -> list[Pipeline]:
    """For each training set, the pipeline with every net that asks for it fine-tuned, once.

    All sets come at once because under torchrun the other processes leave after this step.
    """
    if not any(stream.finetune for stream in pipeline.recipe.streams):
        return [pipeline for _ in sets]
    with distributed.process_group(pipeline.hardware.device):
        trained = [_train(pipeline, train, seed, left_out) for train in sets]
    return [
        pipeline.with_backbones({old: _loaded(old, network) for old, network in networks.items()})
        for networks in trained
    ]


def _train(
    pipeline: Pipeline, train: Sequence[Entry], seed: int, left_out: LeftOut
) -> dict[LoadedBackbone, Tuned]:
    settings = pipeline.recipe.finetune or FineTune()
    with pipeline.cache() as cache:
        photos = TrainingPhotos.read(train, cache.digest if cache else sha256, left_out)
        folder = cache.tuned_folder if cache and cache.writable else None
    photos = photos.without(share_to_hold_out(settings, len(photos.paths)), seed)
    backbones = dict.fromkeys(s.backbone for s in pipeline.streams if s.spec.finetune)
    return {backbone: fine_tune(backbone, photos, settings, seed, folder) for backbone in backbones}


def _loaded(start: LoadedBackbone, network: Tuned) -> LoadedBackbone:
    return load_backbone(replace(start.request, component=network, supplied=None), start.hardware)
