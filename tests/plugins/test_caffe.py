"""Caffe files and networks against OpenCV's reader."""

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

from caffe_files import random_layers, write_caffemodel
from eventrec import EventrecError, registry, testing
from eventrec.files import sha256
from eventrec.inference.engine import OnViews, TorchEngine
from eventrec.inference.hardware import Hardware
from eventrec.plugin import read_weights
from eventrec.plugin.weights.store import identify

PLACES205, PLACES365 = (105.417, 113.753, 116.047), (104.051, 112.514, 116.676)
GOOGLENET = {
    "conv2": "conv2/relu_3x3",
    "inception_4e": "inception_4e/output",
    "pool5": "pool5/7x7_s1",
    "loss3_classifier": "loss3/classifier",
}


@pytest.mark.parametrize("folder", ["v1_cifar10_full", "v1_lenet", "v2_lenet"])
def test_real_files_read_to_opencvs_weights(folder, shared):
    definition, file = (
        next((shared / "caffe" / folder).glob(p)) for p in ("*.prototxt", "*.caffemodel")
    )
    theirs = cv2.dnn.readNetFromCaffe(str(definition), str(file))
    wanted = {
        f"{name}.{part}": blob
        for name in theirs.getLayerNames()
        for part, blob in zip(("weight", "bias"), theirs.getLayer(name).blobs, strict=False)
    }
    ours = read_weights(file)
    assert ours.keys() == wanted.keys()
    for key, blob in wanted.items():
        np.testing.assert_array_equal(ours[key].squeeze(), blob.squeeze())


@pytest.mark.parametrize(
    ("name", "definition", "mean", "layers", "v1"),
    [
        ("vgg19-places", "vgg19_places205", PLACES205, {"conv5_3": "relu5_3", "fc8": "fc8"}, False),
        ("vgg16-places", "vgg16_places205", PLACES205, {"fc7": "relu7", "fc8": "fc8"}, True),
        ("vgg16-places365", "vgg16_places365", PLACES365, {"fc8": "fc8a"}, False),
        ("googlenet-places365", "googlenet_places365", PLACES365, GOOGLENET, False),
    ],
)
def test_network_agrees_with_opencv_from_pixels(
    name, definition, mean, layers, v1, shared, example, tmp_path
):
    prototxt = shared / f"caffe/definitions/{definition}.prototxt"
    file = write_caffemodel(tmp_path / "net.caffemodel", random_layers(prototxt), v1)
    Image.open(example / "val/parade/00.jpg").resize((224, 224)).save("photo.png")
    theirs = cv2.dnn.readNetFromCaffe(str(prototxt), str(file))
    theirs.enableFusion(False)
    theirs.enableWinograd(False)
    theirs.setInput(cv2.dnn.blobFromImage(cv2.imread("photo.png").astype("f4"), mean=mean))
    wanted = theirs.forward(list(layers.values()))

    backbone, converted = registry().create("backbone", name), identify(file, sha256).path
    network = backbone.network(list(layers), converted)
    engine = TorchEngine(
        OnViews(network, backbone.preprocessing), Hardware.choose("cpu", "float32")
    )
    ours = engine(torch.tensor(np.asarray(Image.open("photo.png")))[None])
    for layer, got, reference in zip(layers, ours, wanted, strict=True):
        error = np.abs(got.permute(0, 3, 1, 2).numpy().ravel() - reference.ravel()).max()
        assert error < 1e-3 * np.abs(reference).max(), layer
    if name == "vgg19-places":  # it has every layer of VGG-16, and is still not one
        with pytest.raises(EventrecError, match="extra conv3_4"):
            registry().create("backbone", "vgg16-places").network(["conv1_1"], converted)
        with pytest.raises(EventrecError, match="another architecture"):
            registry().create("backbone", "vgg19-imagenet").network(["conv1_1"], converted)
    if name in ("vgg16-places365", "googlenet-places365"):
        testing.check_backbone(lambda: backbone, converted)
    file.unlink()
    converted.unlink()


@pytest.mark.parametrize("v1", [True, False])
def test_both_layouts_give_torchs_shapes(v1, tmp_path):
    arrays = [np.arange(np.prod(s)).reshape(s) for s in ((4, 3, 2, 2), (4,), (5, 16), (5,))]
    file = write_caffemodel(
        tmp_path / "a", {"conv/1": arrays[:2], "relu": [], "fc": arrays[2:]}, v1
    )
    state = read_weights(file)
    assert list(state) == ["conv/1.weight", "conv/1.bias", "fc.weight", "fc.bias"]
    assert [tensor.tolist() for tensor in state.values()] == [array.tolist() for array in arrays]
    file.write_bytes(file.read_bytes()[:-3])
    with pytest.raises(EventrecError, match="not a whole"):
        read_weights(file)
