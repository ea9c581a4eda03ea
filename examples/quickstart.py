"""Fit, save, load and predict from Python: python examples/quickstart.py [DATA]"""

import sys
import tempfile
from pathlib import Path

import eventrec

data = Path(sys.argv[1]) if len(sys.argv) > 1 else eventrec.dataset("example")

with tempfile.TemporaryDirectory() as folder:
    result = eventrec.run(data, eventrec.make_recipe(classifier="logistic"), out=folder)
    print(f"mAP {100 * result.evaluation.map:.1f} on the {result.evaluation.split} photos")
    model = eventrec.load(folder)

for prediction in model.predict(row.path for row in result.evaluation.predictions[::6]):
    print(prediction.label, prediction.score, prediction.path)
