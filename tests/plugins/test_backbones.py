"""Networks against torchvision and timm themselves, with seeded weights in a user's file."""

import numpy as np
import pytest
import timm
import torch
import torchvision
from PIL import Image
from safetensors.torch import save_file

from eventrec import EventrecError, registry, testing
from eventrec.inference.engine import OnViews, TorchEngine
from eventrec.inference.hardware import Hardware
from eventrec.inference.views import make_views
from eventrec.plugin import hub_file

CPU = Hardware.choose("cpu", "float32")


def saved(model, path):
    save_file({name: tensor.contiguous() for name, tensor in model.state_dict().items()}, path)
    return path


@pytest.mark.parametrize(("depth", "conv5_3"), [(16, 29), (19, 33)])
def test_vgg_is_torchvisions_vgg_after_relu(depth, conv5_3, tmp_path):
    torch.manual_seed(0)
    published = timm.create_model(f"vgg{depth}").eval()
    weights = saved(published, tmp_path / "vgg.safetensors")
    with torch.device("meta"):
        reference = torchvision.models.get_model(f"vgg{depth}").eval()
    pairs = zip(reference.state_dict().items(), published.state_dict().values(), strict=True)
    reference.load_state_dict({k: new.view(old.shape) for (k, old), new in pairs}, assign=True)
    backbone = registry().create("backbone", f"vgg{depth}-imagenet")
    x, wide = torch.randn(1, 3, 224, 224), torch.randn(1, 3, 224, 288)

    with torch.no_grad():
        network = backbone.network(["conv1_1", "conv5_3", "fc7", "fc8"], weights).eval()
        pool5 = reference.features(x).flatten(1)
        wanted = [reference.features[:2](x), reference.features[: conv5_3 + 1](x)]
        wanted += [reference.classifier[:end](pool5)[..., None, None] for end in (5, 7)]
        torch.testing.assert_close(network(x), wanted, rtol=1e-3, atol=1e-5)
        # timm's fc6 is a convolution, so it too slides over a wider view.
        torch.testing.assert_close(
            network(wide)[3].flatten(1), published(wide), rtol=1e-3, atol=1e-5
        )
    assert len(backbone.layers.local + backbone.layers.pooled) == depth
    testing.check_backbone(lambda: backbone, weights)
    weights.unlink()


FAMILIES = [
    "test_resnet",
    "test_efficientnet",
    "test_convnext",
    "test_vit",
    "test_mambaout",  # channels last
    "mobilenetv3_small_050",
    "deit_tiny_distilled_patch16_224",  # two tokens in front
    "pit_ti_224",
    "pvt_v2_b0",
    "dla46_c",  # only multiples of 32
]


@pytest.mark.parametrize("name", FAMILIES)
def test_timm_family(name, tmp_path):
    torch.manual_seed(0)
    model = timm.create_model(name).eval()
    weights = saved(model, tmp_path / "weights.safetensors")
    backbone = registry().create("backbone", f"timm:{name}")
    testing.check_backbone(lambda: backbone, weights)

    x = torch.randn(2, *model.pretrained_cfg["input_size"])
    with torch.no_grad():
        pooled, logits = backbone.network(["pooled", "logits"], weights).eval()(x)
        torch.testing.assert_close(logits.flatten(1), model(x))
        wanted = model.forward_head(model.forward_features(x), pre_logits=True)
        torch.testing.assert_close(pooled.flatten(1), wanted)

    views = torch.randint(256, (1, *x.shape[2:], 3), dtype=torch.uint8)
    exact, half = (
        TorchEngine(
            OnViews(backbone.network(["pooled"], weights), backbone.preprocessing), hardware
        )(views)[0]
        for hardware in (CPU, Hardware.choose("cpu", "bfloat16"))
    )
    assert (half.float() - exact).norm() <= 0.1 * exact.norm()


def test_a_vit_gets_timms_preprocessing_and_gives_its_patch_tokens(example, tmp_path):
    torch.manual_seed(0)
    model = timm.create_model("test_vit").eval()
    backbone = registry().create("backbone", "timm:test_vit")
    network = backbone.network(["features"], saved(model, tmp_path / "vit.safetensors"))
    photo = Image.open(example / "val/parade/00.jpg")
    (views,) = make_views(photo, "single", backbone.preprocessing)

    config = timm.data.resolve_model_data_config(model)
    theirs = timm.data.create_transform(**config, normalize=False)(photo)
    assert np.abs(views[0].numpy().astype(int) - theirs.permute(1, 2, 0).numpy()).max() <= 2
    (tokens,) = TorchEngine(OnViews(network, backbone.preprocessing), CPU)(views)
    with torch.no_grad():
        wanted = model.forward_features(timm.data.create_transform(**config)(photo)[None])[:, 1:]
    torch.testing.assert_close(tokens.flatten(1, 2), wanted, atol=0.02, rtol=0)


@pytest.mark.parametrize(
    ("backbone", "message"), [("vgg16-imagenet", "conv1_1.weight"), ("timm:test_vit", "no weights")]
)
def test_another_architectures_weights_are_refused(backbone, message, tmp_path):
    weights = saved(timm.create_model("test_resnet"), tmp_path / "other.safetensors")
    made = registry().create("backbone", backbone)
    with pytest.raises(EventrecError, match=message):
        made.network([made.layers.usual_global], weights)


def test_missing_weights_say_how_to_get_them_and_telemetry_is_off(monkeypatch):
    import huggingface_hub

    def refuse(*_, **__):
        assert huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY
        raise OSError("no route")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(EventrecError, match=r"no route.*huggingface.co/no/such.*--weights"):
        hub_file("no/such")
