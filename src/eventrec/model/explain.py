"""Why this event: the paper's two kinds of cue, objects and scenes, in words."""

from collections.abc import Sequence

from torch import Tensor

from eventrec.errors import UsageError
from eventrec.inference.text import embed, logit_scale
from eventrec.model.pipeline import Pipeline
from eventrec.recipes.components import matches_text
from eventrec.words.lists import builtin

SHOWN = 3
Cues = dict[str, float]  # the strongest names, each with its share of the whole list's match


class Explainer:
    def __init__(self, pipeline: Pipeline, widths: Sequence[int]):
        streams = [n for n, stream in enumerate(pipeline.streams) if matches_text(stream.spec)]
        if not streams:
            raise UsageError(
                "--explain needs a model with the global layer of a backbone that reads text; "
                "fit one with the default recipe."
            )
        self.widths, self.stream = list(widths), min(streams, key=widths.__getitem__)  # quickest
        backbone = pipeline.streams[self.stream].backbone
        self.scale = logit_scale(backbone)
        self.names = [list(builtin(kind)) for kind in ("objects", "scenes")]
        texts = [f"a photo of a {name}." for names in self.names for name in names]
        self.texts = embed(backbone, texts).split([len(names) for names in self.names])

    def __call__(self, vector: Tensor) -> list[Cues]:
        """The objects and the scenes in a photo's vector (D,)."""
        own, cues = vector.split(self.widths)[self.stream], []
        for names, texts in zip(self.names, self.texts, strict=True):
            shares, places = (self.scale * texts @ own).softmax(0).topk(SHOWN)
            cues.append(dict(zip((names[n] for n in places), shares.tolist(), strict=True)))
        return cues
