"""Letting one network read a text through another, by a linear map between their embeddings."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.inference.backbone import LoadedBackbone
from eventrec.inference.options import RunOptions
from eventrec.inference.text import embed
from eventrec.model.opening import open_pipeline
from eventrec.plugin import HasPreparedFile
from eventrec.recipes.resolve import make_recipe

PENALTY = 0.15  # of the ridge regression
STRETCH = 1.2  # away from the mean text, towards which a regression draws them all


def can_translate(reader: LoadedBackbone, backbone: LoadedBackbone, text: str) -> bool:
    """A map is fitted on English. It holds for other languages, but not for other scripts."""
    letters = (unicodedata.name(each, "") for each in text if each.isalpha())
    is_latin = all(letter.startswith("LATIN") for letter in letters)
    return is_latin and reader.sha256 in backbone.prepared.translations


def translating(
    reader: LoadedBackbone, backbone: LoadedBackbone, texts: Sequence[str]
) -> LoadedBackbone:
    """The backbone, with the reader's embeddings of these texts in place of its own."""
    prepared = backbone.prepared
    matrix = prepared.translations[str(reader.sha256)].float()
    vectors = F.normalize(torch.addmm(matrix[-1], embed(reader, texts), matrix[:-1]))
    translated = dict(zip(texts, vectors, strict=True))
    return replace(backbone, prepared=replace(prepared, texts=translated | prepared.texts))


def fit_translation(sources: Tensor, targets: Tensor) -> Tensor:
    """From the embeddings (N, C) and (N, D) of N texts: (C + 1, D), with the bias last."""
    sources, targets = sources.double(), targets.double()
    x, y = sources - sources.mean(0), targets - targets.mean(0)
    weight = STRETCH * torch.linalg.solve(x.T @ x + PENALTY * torch.eye(x.shape[1]), x.T @ y)
    bias = targets.mean(0) - sources.mean(0) @ weight
    return torch.cat([weight, bias[None]]).half()


def prepare_translation(reader_name: str, name: str, texts: Sequence[str]) -> Path:
    """Add a map to the file that `prepare_backbone` wrote for `name`."""
    recipe = make_recipe(backbone=[reader_name, name])
    reader, backbone = open_pipeline(recipe, RunOptions("cpu", "float32")).backbones
    assert isinstance(backbone.component, HasPreparedFile) and backbone.sha256 and reader.sha256
    prepared = backbone.prepared
    texts = [*texts, *prepared.texts]
    new = {reader.sha256: fit_translation(embed(reader, texts), embed(backbone, texts))}
    path = backbone.component.prepared_file(backbone.sha256)
    replace(prepared, translations=prepared.translations | new).write(path, backbone.sha256)
    return path
