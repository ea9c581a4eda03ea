"""The loop from SigLIP 2's model card, in float32: OUTPUT.npy PHOTO..."""

import sys

import numpy as np
import torch
from transformers import AutoModel, AutoProcessor
from transformers.image_utils import load_image

if sys.argv[2].endswith(".heic"):
    import pillow_heif

    pillow_heif.register_heif_opener()

NAME = "google/siglip2-base-patch16-224"
device = "cuda" if torch.cuda.is_available() else "cpu"
model = AutoModel.from_pretrained(NAME).to(device).eval()
processor = AutoProcessor.from_pretrained(NAME)

embeddings = []
for path in sys.argv[2:]:
    inputs = processor(images=[load_image(path)], return_tensors="pt").to(device)
    with torch.no_grad():
        embeddings.append(model.get_image_features(**inputs).pooler_output[0].cpu().numpy())
np.save(sys.argv[1], np.stack(embeddings))
