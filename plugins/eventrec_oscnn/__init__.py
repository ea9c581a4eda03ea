"""The paper's networks, and the taps and normalizers that turn their layers into descriptors."""

from eventrec.plugin import Component, hookimpl

_BACKBONES = (
    ("vgg19-imagenet", "VGG-19 trained on ImageNet: the paper's object net", "Vgg19ImageNet"),
    ("vgg16-imagenet", "VGG-16 trained on ImageNet", "Vgg16ImageNet"),
)
_TAPS = (
    ("global", "The backbone's usual global layer (fc7 for VGG)", "Global"),
    ("local", "The backbone's usual local layer (conv5_3 for VGG)", "Local"),
    ("layer:NAME", "Any layer by name; NAME alone also works", "Layer"),
    ("hypercolumn", "Several layers on one grid, stacked at each position", "Hypercolumn"),
)
_NORMALIZERS = (
    ("none", "The map as it is", "Identity"),
    ("l2", "Each descriptor scaled to unit length", "L2"),
    ("spatial", "Each channel divided by its maximum over the map", "Spatial"),
    ("channel", "Each position divided by its maximum over the channels", "Channel"),
    ("tdd", "Both spatial and channel, each with its own encoder", "Tdd"),
)


@hookimpl
def eventrec_components() -> list[Component]:
    return [
        *(Component("backbone", n, s, f"{__name__}.vgg:{cls}") for n, s, cls in _BACKBONES),
        *(Component("tap", n, s, f"{__name__}.taps:{cls}") for n, s, cls in _TAPS),
        *(Component("normalizer", n, s, f"{__name__}.normalizers:{c}") for n, s, c in _NORMALIZERS),
    ]
