"""The record of each network's weights."""

from eventrec.plugin import Preprocessing, Published


def _caffe(blue: float, green: float, red: float) -> Preprocessing:
    """0 to 255, less a mean. The first layer's channels are turned from BGR as it is loaded."""
    return Preprocessing(mean=(red / 255, green / 255, blue / 255), std=(1 / 255,) * 3)


_TORCH = Preprocessing(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))
_IMAGENET = _caffe(104, 117, 123)
_PLACES205 = _caffe(105.417, 113.753, 116.047)
_PLACES365 = _caffe(104.051, 112.514, 116.676)

_SIAT = "http://mmlab.siat.ac.cn/Places205-VGGNet"
_MIT = "http://places2.csail.mit.edu/models_places365"
_PORTS = "https://github.com/crowsonkb/pytorch-caffe-models/releases/download/models-2"
_OTHER_SCENE_NETS = ("vgg16-places365", "googlenet-places")


def _googlenet(stem: str, digits: str, licence: str, preprocessing: Preprocessing) -> Published:
    return Published(f"{_PORTS}/{stem}-{digits}.pth", licence, preprocessing, sha256=digits)


def _places205(depth: int) -> Published:
    address = f"{_SIAT}/siat_scene_vgg_{depth}.caffemodel"
    page = "https://github.com/wanglimin/Places205-VGGNet"
    return Published(
        address, "non-commercial", _PLACES205, alternatives=_OTHER_SCENE_NETS, page=page
    )


VGG19_IMAGENET = Published("https://huggingface.co/timm/vgg19.tv_in1k", "BSD-3-Clause", _TORCH)
VGG16_IMAGENET = Published(
    "https://huggingface.co/timm/vgg16.tv_in1k",
    "BSD-3-Clause",
    _TORCH,
    sha256="57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    revision="b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
)
VGG19_PLACES, VGG16_PLACES = _places205(19), _places205(16)
VGG16_PLACES365 = Published(f"{_MIT}/vgg16_places365.caffemodel", "CC BY", _PLACES365)
RESNET18_PLACES365 = Published(f"{_MIT}/resnet18_places365.pth.tar", "CC BY", _TORCH)
RESNET50_PLACES365 = Published(f"{_MIT}/resnet50_places365.pth.tar", "CC BY", _TORCH)
GOOGLENET_IMAGENET = _googlenet("bvlc_googlenet", "1f25f8c8778a8802", "unrestricted", _IMAGENET)
GOOGLENET_PLACES = _googlenet(
    "googlenet_places205", "b57a3fc7a34557585", "see places.csail.mit.edu", _PLACES205
)
GOOGLENET_PLACES365 = _googlenet("googlenet_places365", "da1e6512eb7d2613", "CC BY", _PLACES365)
