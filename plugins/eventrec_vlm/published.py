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

SIGLIP2 = Published(f"{HUB}google/siglip2-base-patch16-224", "Apache-2.0", SIGLIP_INPUT)
SIGLIP2_LARGE = Published(
    f"{HUB}google/siglip2-large-patch16-256", "Apache-2.0", replace(SIGLIP_INPUT, size=256)
)
CLIP_B32 = Published(
    f"{HUB}timm/vit_base_patch32_clip_224.openai",
    "Apache-2.0 by its hub page; OpenAI's model card intends it for research",
    CLIP_INPUT,
    hub_name="open_clip_model.safetensors",
)
