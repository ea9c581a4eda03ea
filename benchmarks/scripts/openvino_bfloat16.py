"""SigLIP 2 on OpenVINO, as a careful user would script it: MODEL.xml OUTPUT.npy PHOTO...

It converts the network if MODEL.xml doesn't exist. OpenVINO uses bfloat16 where the CPU has it.
"""

import os
import sys
from pathlib import Path
from typing import Any

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

import numpy as np
import openvino as ov
from PIL import Image

converted, output, *paths = sys.argv[1:]
if not Path(converted).exists():
    import torch
    from transformers import SiglipVisionModel

    network = SiglipVisionModel.from_pretrained("google/siglip2-base-patch16-224").eval()
    example = torch.zeros(1, 3, 224, 224)
    program = torch.export.export(network, (example,))
    ov.save_model(ov.convert_model(program, input=example.shape), converted)

settings = {"PERFORMANCE_HINT": "THROUGHPUT", "CACHE_DIR": f"{converted}.cache"}
queue = ov.AsyncInferQueue(ov.compile_model(converted, "CPU", settings))
embeddings = np.empty((len(paths), 768), np.float32)


def keep(request: Any, row: int) -> None:
    embeddings[row] = request.get_output_tensor(1).data[0]


queue.set_callback(keep)
for row, path in enumerate(paths):
    photo = Image.open(path)
    photo.draft("RGB", (224, 224))
    pixels = np.asarray(photo.convert("RGB").resize((224, 224), Image.Resampling.BILINEAR))
    queue.start_async([(pixels.transpose(2, 0, 1)[None] / 127.5 - 1).astype(np.float32)], row)
queue.wait_all()
np.save(output, embeddings)
