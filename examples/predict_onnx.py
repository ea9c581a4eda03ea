"""python predict_onnx.py MODEL.onnx PHOTO...: needs only onnxruntime, NumPy and Pillow.

It prints a line of JSON for each photo, as `eventrec predict --format jsonl` does.
"""

import json
import math
import sys

import numpy as np
import onnxruntime
from PIL import Image, ImageOps


def read(path, side):
    """eventrec reduces a large photo as it decodes it, which changes the pixels slightly."""
    photo = Image.open(path)
    photo.draft(None, (side, side))
    photo = ImageOps.exif_transpose(photo).convert("RGB")
    return photo.reduce(max(1, min(photo.size) // (2 * side)))


def resized(photo, how):
    resample = Image.Resampling[how["interpolation"].upper()]
    if "sizes" in how:  # the whole photo, stretched to the nearest shape
        shape = max(photo.size) / min(photo.size)
        long, short = how["sizes"][np.abs(np.log(np.array(how["shapes"]) / shape)).argmin()]
        size = (long, short) if photo.width >= photo.height else (short, long)
        return photo.resize(size, resample)
    size = how["size"]
    short = max(size, math.floor(size / how["crop"]))
    width, height = (short if how["squash"] else short * n // min(photo.size) for n in photo.size)
    left, top = round((width - size) / 2), round((height - size) / 2)
    return photo.resize((width, height), resample).crop((left, top, left + size, top + size))


onnxruntime.disable_telemetry_events()
session = onnxruntime.InferenceSession(sys.argv[1])
about = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}

for path in sys.argv[2:]:
    photo = read(path, about["decode_side"])
    inputs = {
        name: np.asarray(resized(photo, how))[None] for name, how in about["preprocessing"].items()
    }
    (rows,) = session.run(["scores"], inputs)
    scores = dict(zip(about["classes"], rows[0].tolist(), strict=True))
    scores.pop(about["background"], None)
    best = max(scores, key=scores.get)
    label = best if scores[best] >= about["min_score"] else None
    print(json.dumps({"path": path, "label": label, "score": scores[best], "scores": scores}))
