"""The paper's networks and recipes, and the taps and normalizers that give its descriptors."""

from eventrec.plugin import Component, hookimpl
from eventrec_oscnn import published

_BACKBONES = (
    ("vgg19-imagenet", "VGG-19 on ImageNet: the paper's object net", "vgg:Vgg19ImageNet"),
    ("vgg19-places", "VGG-19 on Places205: the paper's scene net", "vgg:Vgg19Places"),
    ("vgg16-imagenet", "VGG-16 on ImageNet", "vgg:Vgg16ImageNet"),
    ("vgg16-places", "VGG-16 on Places205", "vgg:Vgg16Places"),
    ("vgg16-places365", "VGG-16 on Places365", "vgg:Vgg16Places365"),
    ("googlenet-imagenet", "GoogLeNet on ImageNet", "googlenet:GoogLeNetImageNet"),
    ("googlenet-places", "GoogLeNet on Places205", "googlenet:GoogLeNetPlaces"),
    ("googlenet-places365", "GoogLeNet on Places365", "googlenet:GoogLeNetPlaces365"),
    ("resnet18-places365", "ResNet-18 on Places365", "resnet:ResNet18Places365"),
    ("resnet50-places365", "ResNet-50 on Places365", "resnet:ResNet50Places365"),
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
    ("softmax", "Class scores turned into probabilities", "Softmax"),
)
_RECIPES = (
    ("oscnn-softmax", "Scenario 1: the fine-tuned nets' probabilities, averaged"),
    ("oscnn-pretrained", "Scenario 2: fc7 of the pretrained nets"),
    ("oscnn-finetuned", "Scenario 3: fc7 of the fine-tuned nets"),
    ("oscnn-fisher", "Scenario 4: Fisher vectors of the fine-tuned nets' conv5_3"),
    ("oscnn-fusion", "conv5_3 and fc7 together"),
    ("oscnn-challenge", "The challenge entry: that fusion with GoogLeNets, refitted on val too"),
)


def _backbone(name: str, summary: str, target: str) -> Component:
    record = getattr(published, name.upper().replace("-", "_"))
    return Component("backbone", name, summary, f"{__name__}.{target}", record)


@hookimpl
def eventrec_components() -> list[Component]:
    return [
        *(_backbone(*row) for row in _BACKBONES),
        *(Component("tap", n, s, f"{__name__}.taps:{cls}") for n, s, cls in _TAPS),
        *(Component("normalizer", n, s, f"{__name__}.normalizers:{c}") for n, s, c in _NORMALIZERS),
        *(Component("recipe", n, s, f"{__name__}:recipes/{n}.toml") for n, s in _RECIPES),
    ]
