"""A recipe's fine-tuning step."""

from collections.abc import Sequence
from dataclasses import replace

from eventrec.errors import explain_gpu_memory
from eventrec.files import sha256
from eventrec.fitting.finetuning import distributed
from eventrec.fitting.finetuning.keeping_text import keeping_text
from eventrec.fitting.finetuning.network import Job, with_new_layer
from eventrec.fitting.finetuning.photos import TrainingPhotos
from eventrec.fitting.finetuning.schedule import share_to_hold_out
from eventrec.fitting.texts import class_texts, embed_texts
from eventrec.inference.backbone import LoadedBackbone, load_backbone
from eventrec.model.pipeline import Pipeline
from eventrec.photos.find import LeftOut
from eventrec.photos.label_file import Entry
from eventrec.photos.labelled import numbered
from eventrec.recipes.adapted import Adapted
from eventrec.recipes.recipe import FineTune
from eventrec.recipes.tuned import Tuned
from eventrec.words.names import Names


@explain_gpu_memory()
def fine_tuned(
    pipeline: Pipeline, sets: Sequence[Sequence[Entry]], names: Names, seed: int, left_out: LeftOut
) -> list[Pipeline]:
    """For each training set, the pipeline with every net that asks for it fine-tuned, once.

    All sets come at once because under torchrun the other processes leave after this step.
    """
    if not any(stream.finetune for stream in pipeline.recipe.streams):
        return [pipeline for _ in sets]
    with distributed.process_group(pipeline.hardware.device):
        trained = [_train(pipeline, train, names, seed, left_out) for train in sets]
    return [
        pipeline.with_backbones({old: _loaded(old, network) for old, network in networks.items()})
        for networks in trained
    ]


def _train(
    pipeline: Pipeline, train: Sequence[Entry], names: Names, seed: int, left_out: LeftOut
) -> dict[LoadedBackbone, Tuned]:
    settings = pipeline.recipe.finetune or FineTune()
    with pipeline.cache() as cache:
        photos = TrainingPhotos.read(train, cache.digest if cache else sha256, left_out)
        folder = cache.tuned_folder if cache and cache.writable else None
    photos = photos.without(share_to_hold_out(settings, len(photos.paths)), seed)
    networks: dict[LoadedBackbone, Tuned] = {}
    for stream in pipeline.streams:
        if stream.spec.finetune and stream.backbone not in networks:
            job = Job(stream.backbone, photos, settings, seed, folder)
            if stream.spec.keep_text:
                wording = class_texts(pipeline.recipe, numbered(photos.labels)[0], names)
                texts = embed_texts(stream.backbone, wording, []).classes
                networks[stream.backbone] = keeping_text(job, texts, wording)
            else:
                networks[stream.backbone] = with_new_layer(job)
    return networks


def _loaded(start: LoadedBackbone, network: Tuned) -> LoadedBackbone:
    request = replace(start.request, component=network)
    if isinstance(network, Adapted):
        request = replace(request, int8_ranges=start.runner.int8_ranges)
    else:
        request = replace(request, supplied=None)
    return load_backbone(request, start.hardware)
