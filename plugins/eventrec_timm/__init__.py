"""Any timm model as a backbone."""

from eventrec.plugin import Component, hookimpl


@hookimpl
def eventrec_components() -> list[Component]:
    return [
        Component(
            "backbone",
            "timm:NAME",
            "Any timm CNN or ViT, such as timm:resnet50.a1_in1k",
            f"{__name__}.backbone:Timm",
            version=1,
        ),
    ]
