"""The records of the weights that have a short name."""

from dataclasses import replace

from eventrec.plugin import Preprocessing, Published

HUB = "https://huggingface.co/"
SIGLIP_INPUT = Preprocessing((0.5, 0.5, 0.5), (0.5, 0.5, 0.5), fixed=True, squash=True)
CLIP_INPUT = Preprocessing(
    (0.48145466, 0.4578275, 0.40821073),
    (0.26862954, 0.26130258, 0.27577711),
    interpolation="bicubic",
    fixed=True,
)

# The SHA-256 of each file of the tokenizer's two forms. It is the same for both sizes.
SIGLIP2_TOKENIZER = {
    "tokenizer.model": "61a7b147390c64585d6c3543dd6fc636906c9af3865a5548f27f31aee1d4c8e2",
    "tokenizer.json": "cb9140fae3ac5122c972d37adf83e1248471a38147ad76f8215c8872c6fd8322",
    "tokenizer_config.json": "14afe629fe4959b9e0d51e1852b8d9f7ad074f90a1a7125a4fcdd17f06e78fc8",
}
SIGLIP2 = Published(
    f"{HUB}google/siglip2-base-patch16-224",
    "Apache-2.0",
    SIGLIP_INPUT,
    sha256="612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
    revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    other_files=("tokenizer.model",),
)
SIGLIP2_LARGE = Published(
    f"{HUB}google/siglip2-large-patch16-256",
    "Apache-2.0",
    replace(SIGLIP_INPUT, size=256),
    sha256="fa34f822f016dbb167d8d0e3a8af99b5e199aa28573360d4295252b9ec418e2a",
    revision="787800c8990e6f058423089178e718139608408c",
    other_files=("tokenizer.model",),
)
CLIP_B32 = Published(
    f"{HUB}timm/vit_base_patch32_clip_224.openai",
    "Apache-2.0 by its hub page; OpenAI's model card intends it for research",
    CLIP_INPUT,
    sha256="e6d1bd7789aa45192b3bf90570a789b478bae1b74ebcce7eddd908e83a2b7c31",
    hub_name="open_clip_model.safetensors",
    revision="a6f597a30f7b82c51704746581f9a4e41421e878",
)
