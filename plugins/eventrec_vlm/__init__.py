"""Networks that embed photos and text in one space, and the recipes built on them."""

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
)


@hookimpl
def eventrec_components() -> list[Component]:
    return [
        *(Component("backbone", n, s, f"{__name__}.{cls}", record) for n, s, cls, record in _NAMED),
        *(Component("backbone", n, s, f"{__name__}.{c}", folders=True) for n, s, c in _FAMILIES),
        *(Component("recipe", n, s, f"{__name__}:recipes/{n}.toml") for n, s in _RECIPES),
    ]
