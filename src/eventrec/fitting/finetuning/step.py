"""A recipe's fine-tuning step."""

from collections.abc import Sequence

from eventrec.files import sha256
from eventrec.fitting.finetuning import distributed
from eventrec.fitting.finetuning.network import TrainingPhotos, fine_tune
from eventrec.model.pipeline import Pipeline
from eventrec.photos.find import LeftOut
from eventrec.photos.label_file import Entry
from eventrec.recipes.tuned import Tuned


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
    return [pipeline.with_tuned(nets) if nets else pipeline for nets in trained]


def _train(
    pipeline: Pipeline, train: Sequence[Entry], seed: int, left_out: LeftOut
) -> dict[int, Tuned]:
    """The fine-tuned networks, by stream."""
    sources = {n: c.source for n, c in enumerate(pipeline.chains) if c.stream.finetune}
    if not (sources and (settings := pipeline.recipe.finetune)):
        return {}
    with pipeline.cache() as cache:
        photos = TrainingPhotos.read(train, cache.digest if cache else sha256, left_out)
        folder = cache.tuned_folder if cache and cache.writable else None
    nets = {
        s: fine_tune(s, photos, settings, seed, folder) for s in dict.fromkeys(sources.values())
    }
    return {number: nets[source] for number, source in sources.items()}
