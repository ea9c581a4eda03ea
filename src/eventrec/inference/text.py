"""Texts in the space of a backbone's photos. The text tower runs only for those not seen before."""

import hashlib
from collections.abc import Sequence
from typing import cast
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.nn import functional as F

from eventrec.errors import EventrecError, explain_gpu_memory
from eventrec.inference.backbone import LoadedBackbone
from eventrec.inference.cache import weights_cache
from eventrec.inference.hardware import fastest_float
from eventrec.inference.once import SETTING_UP
from eventrec.plugin import HasLogitScale, ReadsText, TextEncoder
from eventrec.recipes.adapted import Adapted
from eventrec.terminal import progress

BATCH = 16
USUAL_LOGIT_SCALE = 100.0  # CLIP's

_kept: WeakKeyDictionary[LoadedBackbone, TextEncoder | None] = WeakKeyDictionary()


def logit_scale(backbone: LoadedBackbone) -> float:
    """The factor from a cosine between a photo and a text to a logit."""
    component = backbone.component
    reader = component.base if isinstance(component, Adapted) else component
    if isinstance(reader, HasLogitScale):
        return reader.logit_scale(backbone.weights)
    return USUAL_LOGIT_SCALE


def keep_text_encoder(backbone: LoadedBackbone) -> None:
    """Keep the tower once it is loaded, which takes seconds, for a process that will read more."""
    _kept.setdefault(backbone, None)


@explain_gpu_memory()
def text_encoder(backbone: LoadedBackbone) -> TextEncoder:
    if kept := _kept.get(backbone):
        return kept
    with SETTING_UP:
        reader = cast(ReadsText, backbone.component)
        encoder = _kept.get(backbone) or reader.text_encoder(backbone.weights)
        if backbone in _kept:
            _kept[backbone] = encoder
    return encoder


@explain_gpu_memory()
def embed(backbone: LoadedBackbone, texts: Sequence[str]) -> Tensor:
    """(N, C), each of unit length."""
    shipped = backbone.prepared.texts
    found = {text: shipped[text] for text in texts if text in shipped}
    half = _reads_in_bfloat16(backbone)
    about = repr(("text", backbone.text_key, half))
    others = (text for text in texts if text not in found)
    keys = {text: hashlib.sha256(repr((about, text)).encode()).digest() for text in others}
    with weights_cache() as cache:
        for text, key in keys.items():
            if kept := cache.get(key):
                found[text] = torch.frombuffer(bytearray(kept), dtype=torch.float32)
        if missing := [text for text in keys if text not in found]:
            with (
                SETTING_UP,
                progress(f"Reading words with {backbone.name}", len(missing)) as advance,
            ):
                encode = text_encoder(backbone)
                for start in range(0, len(missing), BATCH):
                    batch = missing[start : start + BATCH]
                    plain = [text.encode(errors="replace").decode() for text in batch]
                    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, half):
                        vectors = encode(plain)
                    vectors = F.normalize(vectors.float(), dim=1)
                    if not vectors.isfinite().all():
                        raise EventrecError(
                            f"{backbone.name} gave NaN for text; check its weights."
                        )
                    for text, vector in zip(batch, vectors, strict=True):
                        found[text] = vector
                        cache.put(keys[text], vector.numpy().tobytes())
                    advance(len(batch))
    return torch.stack([found[text] for text in texts])


def _reads_in_bfloat16(backbone: LoadedBackbone) -> bool:
    """Nothing checks it, so it is only for a network that its author has prepared for int8."""
    is_fast = fastest_float(torch.device("cpu")) == "bfloat16"
    return is_fast and backbone.hardware.precision == "int8" and bool(backbone.prepared.texts)
