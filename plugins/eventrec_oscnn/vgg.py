"""VGGNet (Simonyan and Zisserman), under the paper's layer names."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional as F

from eventrec.plugin import Layers
from eventrec_oscnn import published
from eventrec_oscnn.sequential import ConvRelu, SequentialBackbone

WIDTHS = (64, 128, 256, 512, 512)


def _layers(depths: Sequence[int]) -> Layers:
    stages = list(enumerate(depths, 1))
    return Layers(
        local=tuple(f"conv{stage}_{n + 1}" for stage, depth in stages for n in range(depth)),
        pooled=("fc6", "fc7", "fc8"),
        usual_local="conv5_3",
        usual_global="fc7",
        stages=tuple(f"conv{stage}_{depth}" for stage, depth in stages),
    )


VGG16, VGG19 = _layers((2, 2, 3, 3, 3)), _layers((2, 2, 4, 4, 4))


class Windows(nn.Module):
    """fc6's 7 x 7 window, which a 224 x 224 crop fills, at each position of a larger view.

    That makes the network fully convolutional. A real convolution would reorder fc6's 400 MB
    on every call.
    """

    def forward(self, x: Tensor) -> Tensor:
        return F.unfold(x, 7).transpose(1, 2).contiguous()


class DenseRelu(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).relu_()


class Vgg(SequentialBackbone):
    def steps(self) -> dict[str, nn.Module]:
        steps: dict[str, nn.Module] = {}
        channels = 3
        for name in self.layers.local:
            stage = int(name[4])  # the 5 of "conv5_3"
            width = WIDTHS[stage - 1]
            steps[name] = ConvRelu(channels, width, 3)
            channels = width
            if name in self.layers.stages:
                steps[f"pool{stage}"] = nn.MaxPool2d(2)
        return steps | {
            "windows": Windows(),
            "fc6": DenseRelu(512 * 7 * 7, 4096),
            "drop6": nn.Dropout(0.5),
            "fc7": DenseRelu(4096, 4096),
            "fc8": nn.Linear(4096, self.classes),
        }


class TorchVgg(Vgg):
    """torchvision's ImageNet weights, under its names or timm's."""

    classes = 1000

    def rename(self, layer: str) -> str:
        names = {"pre_logits.fc1": "fc6", "pre_logits.fc2": "fc7", "head.fc": "fc8"}
        names |= {"classifier.0": "fc6", "classifier.3": "fc7", "classifier.6": "fc8"}
        index = 0
        for name in self.layers.local:
            names[f"features.{index}"] = name
            index += 3 if name in self.layers.stages else 2  # ReLUs and poolings are numbered too
        # A Caffe file has our layer names but needs other preprocessing, so make it fail to load.
        return names.get(layer, f"{layer} (not torchvision's)")


class CaffeVgg(Vgg):
    bgr = True

    def rename(self, layer: str) -> str:
        return "fc8" if layer == "fc8a" else layer


class Vgg19ImageNet(TorchVgg):
    layers, published = VGG19, published.VGG19_IMAGENET


class Vgg16ImageNet(TorchVgg):
    layers, published = VGG16, published.VGG16_IMAGENET


class Vgg19Places(CaffeVgg):
    layers, published, classes = VGG19, published.VGG19_PLACES, 205


class Vgg16Places(CaffeVgg):
    layers, published, classes = VGG16, published.VGG16_PLACES, 205


class Vgg16Places365(CaffeVgg):
    layers, published, classes = VGG16, published.VGG16_PLACES365, 365
