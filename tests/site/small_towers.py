"""Small SigLIP and open_clip models with seeded weights, saved by their own libraries."""

import json

import open_clip
import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

TEXTS = ["a photo of a Parade", "wedding"]
TOWER = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
TOWER |= {"num_hidden_layers": 2}


def save_siglip(folder, naflex):
    """Returns how transformers embeds a photo, and texts."""
    torch.manual_seed(0)
    words = ["<pad>", "<unk>", "a", "photo", "of", "parade", "wedding"]
    plain = Tokenizer(models.WordLevel({w: n for n, w in enumerate(words)}, "<unk>"))
    plain.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=plain, pad_token="<pad>")
    text = TOWER | {"vocab_size": len(words), "max_position_embeddings": 12}
    if naflex:
        vision = TOWER | {"patch_size": 8, "num_patches": 16}
        config = transformers.Siglip2Config(text_config=text, vision_config=vision)
        processor = transformers.Siglip2ImageProcessor(patch_size=8, max_num_patches=16)
    else:
        vision = TOWER | {"patch_size": 8, "image_size": 32}
        config = transformers.SiglipConfig(text_config=text, vision_config=vision)
        processor = transformers.SiglipImageProcessor(size={"height": 32, "width": 32})
    model = transformers.AutoModel.from_config(config).eval()
    for part in (model, tokenizer, processor):
        part.save_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, padding_side="right")
    ids = tokenizer([t.lower() for t in TEXTS], padding="max_length", max_length=12)["input_ids"]
    return (
        lambda photo: model.get_image_features(**processor(photo, return_tensors="pt"))[1],
        lambda: model.get_text_features(input_ids=torch.tensor(ids))[1],
    )


def save_open_clip(folder):
    torch.manual_seed(0)
    vision = {"image_size": 32, "patch_size": 8, "layers": 2, "width": 32, "head_width": 16}
    config = {"embed_dim": 24, "vision_cfg": vision}
    config["text_cfg"] = {"layers": 1, "width": 16, "heads": 2, "context_length": 16}
    folder.mkdir()
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    save_file(open_clip.CLIP(**config).state_dict(), folder / "open_clip_model.safetensors")
    model, _, transform = open_clip.create_model_and_transforms(f"local-dir:{folder}")
    tokens = open_clip.get_tokenizer(f"local-dir:{folder}")(TEXTS)
    return (
        lambda photo: model.eval().encode_image(transform(photo)[None]),
        lambda: model.eval().encode_text(tokens),
    )
