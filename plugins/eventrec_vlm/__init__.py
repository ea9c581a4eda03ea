"""Networks that embed photos and text in one space, and the recipes built on them."""

from functools import partial

from eventrec.plugin import Component, hookimpl
from eventrec_vlm import published

_NAMED = (
    ("siglip2", "SigLIP 2 B/16 at 224 pixels", "siglip:Base", published.SIGLIP2),
    ("siglip2-large", "SigLIP 2 L/16 at 256 pixels", "siglip:Large", published.SIGLIP2_LARGE),
    ("clip-b32", "OpenAI's CLIP ViT-B/32", "openclip:B32", published.CLIP_B32),
)
_FAMILIES = (
    ("siglip:NAME", "Any SigLIP in transformers' format, by hub name or folder", "siglip:Siglip"),
    ("open-clip:NAME", "Any open_clip model, by name or folder", "openclip:OpenClip"),
)
_RECIPES = (
    ("default", "SigLIP 2, with the class names as a prior"),
    ("fast", "CLIP B/32 in int8, with the class names as a prior"),
    ("best", "The large and the base SigLIP 2 together"),
    ("screened", "The default recipe, on the photos that `fast` can't rule out"),
    ("screened-best", "The recipe `best`, on the photos that `fast` can't rule out"),
)
# Raise it when a change alters what any of these networks gives for a photo or a text.
_VERSION = 1


@hookimpl
def eventrec_components() -> list[Component]:
    backbone = partial(Component, "backbone", version=_VERSION)
    return [
        *(backbone(n, s, f"{__name__}.{cls}", record) for n, s, cls, record in _NAMED),
        *(backbone(n, s, f"{__name__}.{cls}", folders=True) for n, s, cls in _FAMILIES),
        *(Component("recipe", n, s, f"{__name__}:recipes/{n}.toml") for n, s in _RECIPES),
    ]
