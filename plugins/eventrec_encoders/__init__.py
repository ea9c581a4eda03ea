"""Encoders: from a photo's descriptors to one vector."""

from eventrec.plugin import Component, hookimpl

_ENCODERS = (
    ("mean", "The average descriptor", "pooling:Mean"),
    ("gem", "Generalised mean, between the average and the maximum", "pooling:Gem"),
    ("fisher", "Fisher vector over whitened PCA and a Gaussian mixture", "fisher:Fisher"),
    ("vlad", "Sums of residuals to k-means centres, over whitened PCA", "vlad:Vlad"),
)


@hookimpl
def eventrec_components() -> list[Component]:
    return [
        Component("encoder", name, text, f"{__name__}.{cls}", version=1)
        for name, text, cls in _ENCODERS
    ]
