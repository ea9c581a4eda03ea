"""The Places365 ResNets, which are torchvision's networks."""

import torchvision
from torch import nn

from eventrec.plugin import Layers
from eventrec_oscnn import published
from eventrec_oscnn.sequential import AveragePool, SequentialBackbone

_STAGES = ("layer1", "layer2", "layer3", "layer4")


class ResNet(SequentialBackbone):
    architecture: str
    classes = 365
    layers = Layers(_STAGES, ("avgpool", "fc"), "layer4", "avgpool", _STAGES)

    def steps(self) -> dict[str, nn.Module]:
        model = torchvision.models.get_model(self.architecture, num_classes=self.classes)
        return dict(model.named_children()) | {"avgpool": AveragePool()}


class ResNet18Places365(ResNet):
    architecture, published = "resnet18", published.RESNET18_PLACES365


class ResNet50Places365(ResNet):
    architecture, published = "resnet50", published.RESNET50_PLACES365
