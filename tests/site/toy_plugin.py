"""A third party's plugin, as far as eventrec can tell. It keeps the tests quick and offline."""

from eventrec.plugin import Component, hookimpl


@hookimpl
def eventrec_components():
    return [Component("backbone", "toy", "Three random convolutions", "toy_backbone:Toy")]
