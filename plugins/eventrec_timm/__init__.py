"""Any timm model as a backbone, and the default recipe, which uses one."""

from eventrec.plugin import Component, hookimpl


@hookimpl
def eventrec_components() -> list[Component]:
    return [
        Component(
            "backbone",
            "timm:NAME",
            "Any timm CNN or ViT, such as timm:resnet50.a1_in1k",
            f"{__name__}.backbone:Timm",
        ),
        Component(
            "recipe", "default", "ResNet-50's global layer and an SVM", f"{__name__}:default.toml"
        ),
    ]
