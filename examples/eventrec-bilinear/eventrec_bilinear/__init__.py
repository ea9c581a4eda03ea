from eventrec.plugin import Component, hookimpl


@hookimpl
def eventrec_components() -> list[Component]:
    return [
        Component("encoder", "bilinear", "Bilinear pooling", f"{__name__}.encoder:Bilinear"),
        Component("recipe", "bilinear", "ResNet-18, pooled two ways", f"{__name__}:recipe.toml"),
    ]
