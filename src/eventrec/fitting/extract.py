"""Exporting photos' vectors as a NumPy archive. docs/formats.md describes it."""

import json
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.lib import format as npy

from eventrec.errors import UsageError
from eventrec.files import StrPath, atomic, check_writable
from eventrec.fitting.encoding import encode_all
from eventrec.inference.options import RunKeywords, RunOptions
from eventrec.model.model import Model
from eventrec.model.opening import open_unlabelled
from eventrec.model.pipeline import Pipeline
from eventrec.photos.any_labels import find_with_labels
from eventrec.photos.find import LeftOut
from eventrec.recipes.recipe import Recipe
from eventrec.recipes.resolve import make_recipe
from eventrec.terminal import counted, log

FORMAT = 1


def extract(
    photos: StrPath | Iterable[StrPath],
    output: StrPath,
    using: Model | Recipe | StrPath = "default",
    *,
    force: bool = False,
    seed: int = 0,
    **options: Unpack[RunKeywords],
) -> LeftOut:
    """Write the fused vectors of a model or recipe to an .npz file, a block at a time.

    A recipe's encoders are fitted on these photos; the arguments after `force` are for a recipe.
    """
    if Path(output).suffix != ".npz":
        raise UsageError(f"The name of the features' file ends in .npz, unlike {output}.")
    check_writable(Path(output), force)
    left_out = LeftOut()
    found = find_with_labels(photos, left_out)
    paths = [entry.path for entry in found]
    pipeline = pipeline_of(using, RunOptions(**options))
    if pipeline.needs_fitting:
        log.warning("Fitting encoders on these photos: the vectors compare only with each other.")

    with (
        encode_all(pipeline, paths, "Extracting", left_out, seed) as encoded,
        atomic(Path(output)) as partial,
        zipfile.ZipFile(partial, "w") as archive,
    ):
        rows = encoded.rows.select(range(len(pipeline.streams)), pipeline.recipe.weights)
        shape = (len(rows), sum(rows.widths))
        _write(archive, "features", "<f4", shape, (block.numpy() for block in rows.blocks(2**22)))
        read = [found[index] for index in encoded.indices]
        _write_texts(archive, "paths", [str(entry.path) for entry in read])
        _write_texts(archive, "labels", [entry.label or "" for entry in read])
        _write_texts(archive, "splits", [entry.split or "" for entry in read])
        rest = {
            "widths": rows.widths,
            "recipe": json.dumps(pipeline.recipe.to_dict()),
            "format": FORMAT,
        }
        for name, value in rest.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                npy.write_array(file, np.array(value), allow_pickle=False)
    log.info("Saved %s of %s values in %s.", counted(shape[0], "vector"), f"{shape[1]:,}", output)
    return left_out


def pipeline_of(using: Model | Recipe | StrPath, options: RunOptions) -> Pipeline:
    """For a job that needs vectors and no classifier. A model keeps its own options."""
    if isinstance(using, Model):
        return using.pipeline
    return open_unlabelled(make_recipe(using), options)


def _write_texts(archive: zipfile.ZipFile, name: str, texts: Sequence[str]) -> None:
    kind = f"<U{max(map(len, texts)) or 1}"
    _write(archive, name, kind, (len(texts),), (np.array(text, kind) for text in texts))


def _write(
    archive: zipfile.ZipFile, name: str, kind: str, shape: tuple[int, ...], parts: Iterable[Any]
) -> None:
    with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
        npy.write_array_header_1_0(file, {"descr": kind, "fortran_order": False, "shape": shape})
        for part in parts:
            file.write(part.tobytes())
