"""The taps and normalizers that every recipe chooses from."""

from eventrec.plugin import Component, hookimpl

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
    ("softmax", "Class scores turned into probabilities", "Softmax"),
)


@hookimpl
def eventrec_components() -> list[Component]:
    taps = [
        Component("tap", name, text, f"{__name__}.taps:{cls}", version=1)
        for name, text, cls in _TAPS
    ]
    return taps + [
        Component("normalizer", name, text, f"{__name__}.normalizers:{cls}", version=1)
        for name, text, cls in _NORMALIZERS
    ]
