"""A third party's plugin, as far as eventrec can tell. It keeps the tests quick and offline."""

from eventrec.plugin import Component, hookimpl

RANDOM = (("toy", "Toy"), ("toy-scene", "Scene"), ("toy-small", "Small"))


@hookimpl
def eventrec_components():
    return [
        *(Component("backbone", n, "Random layers", f"toy_backbone:{cls}") for n, cls in RANDOM),
        Component("backbone", "toy-colours", "Colours by name", "toy_colours:Colours", version=1),
        Component("backbone", "toy-glance", "English colours", "toy_colours:Glance", version=1),
        Component("classifier", "toy-nearest", "The nearest mean", "toy_classifier:Nearest"),
        Component("tap", "toy-top", "The embedding", "toy_steps:Top"),
        Component("normalizer", "toy-halve", "Half of it", "toy_steps:Halve"),
        Component("encoder", "toy-total", "The sum", "toy_steps:Total"),
        Component("classifier", "toy-by-name", "Names alone", "toy_steps:ByName"),
    ]
