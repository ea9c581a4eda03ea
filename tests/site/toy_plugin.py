"""A third party's plugin, as far as eventrec can tell. It keeps the tests quick and offline."""

from eventrec.plugin import Component, hookimpl


@hookimpl
def eventrec_components():
    return [
        Component("backbone", name, "Three random convolutions", f"toy_backbone:{cls}")
        for name, cls in (("toy", "Toy"), ("toy-scene", "Scene"), ("toy-small", "Small"))
    ]
