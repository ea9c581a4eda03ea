"""Threads load towers one at a time."""

import threading

# transformers and open_clip import lazily, and change global settings while they build a model.
LOADING = threading.Lock()
