"""The paper's networks and recipes."""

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
    return Component("backbone", name, summary, f"{__name__}.{target}", record, version=1)


@hookimpl
def eventrec_components() -> list[Component]:
    return [
        *(_backbone(*row) for row in _BACKBONES),
        *(Component("recipe", n, s, f"{__name__}:recipes/{n}.toml") for n, s in _RECIPES),
        Component("preset", "table1", "The paper's Table 1", f"{__name__}:recipes/table1.toml"),
    ]
