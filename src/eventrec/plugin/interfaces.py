"""The five interfaces.

    photo -> views -> Backbone -> LayerTap -> LocalNormalizer -> Encoder -> Classifier

In shapes, B is the batch, C channels, H x W a map's grid, N descriptors or photos, D a vector's
length and K classes. Apart from inside a network, tensors are float32. No method may change
its arguments, and no item's result may depend on the rest of its batch.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, Self, runtime_checkable

if TYPE_CHECKING:
    from torch import Tensor, nn

# What `fit` learned. The core saves it, and assigns it to a new instance when it loads a model.
State = dict[str, "Tensor"]
# From N texts to their embeddings (N, C), of any length.
TextEncoder = Callable[[Sequence[str]], "Tensor"]
# In `Examples.labels`, for a photo of the user's archive.
UNLABELLED = -1


@dataclass(frozen=True)
class Preprocessing:
    """How a network wants its input: RGB in 0 to 1, less `mean`, divided by `std`."""

    mean: tuple[float, ...]
    std: tuple[float, ...]
    size: int = 224  # side of the square that it was trained on
    interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos"] = "bilinear"
    # A network that takes only that square sees the middle `crop` of the photo: of its
    # short side, or of both sides if `squash`. Any other network sees the whole photo.
    fixed: bool = False
    crop: float = 1.0
    squash: bool = False


@dataclass(frozen=True)
class Layers:
    """A network's layer names, each group from shallow to deep."""

    local: tuple[str, ...]  # maps with a grid
    pooled: tuple[str, ...]  # 1 x 1 maps: the paper's global representations
    usual_local: str
    usual_global: str
    stages: tuple[str, ...] = ()  # the last local layer at each resolution
    usual_frozen: str | None = None  # up to which fine-tuning that keeps the text changes nothing


class Backbone(Protocol):
    """A pretrained network. Making one must not read or download weights."""

    @property
    def layers(self) -> Layers: ...

    @property
    def preprocessing(self) -> Preprocessing: ...

    def weights(self) -> Path | None:
        """The published weights, downloaded if need be; None if nothing was learned.

        The core asks only when neither the user nor the component's record gives a file.
        """

    def network(self, layers: Sequence[str], weights: Path | None) -> nn.Module:
        """A module from pixels (B, 3, H, W) to one map (B, C, H', W') for each of `layers`.

        `weights` is a safetensors file. For a fine-tuned network it is None, and the core fills
        the whole module: so a parameter's name must not depend on `layers`.
        """


@runtime_checkable
class ReadsText(Protocol):
    """A backbone's optional ability: to embed text in the space of its `usual_global` layer."""

    def text_encoder(self, weights: Path | None) -> TextEncoder:
        """Load the text tower, on the CPU. The core batches the texts and keeps the results."""


@runtime_checkable
class HasLogitScale(Protocol):
    """An optional ability of a backbone that reads text. Without it the scale is CLIP's, 100."""

    def logit_scale(self, weights: Path | None) -> float:
        """The factor from a cosine to a logit that the network was trained with."""


@runtime_checkable
class HasTail(Protocol):
    """An optional ability of a backbone that reads text: to go on from a local layer's map.

    Fine-tuning then runs the frozen layers once for each photo, instead of once in each epoch.
    """

    def tail(self, after: str, weights: Path | None) -> nn.Module:
        """A module from any of that layer's descriptors (B, N, C) to `usual_global` (B, D).

        It holds only the later layers' parameters, under the names that `network` gives them.
        """


@runtime_checkable
class KnowsWords(Protocol):
    """An optional ability of a backbone that reads only some languages, for use as a screen."""

    def knows_words(self, texts: Sequence[str]) -> list[bool]:
        """Whether each text seems to be in one of them."""


@runtime_checkable
class HasPreparedFile(Protocol):
    """A backbone's optional ability: to ship its int8 ranges and its negative prompts' embeddings.

    It then runs in int8 by default, where that is faster.
    """

    def prepared_file(self, sha256: str) -> Path:
        """Where that of `eventrec.prepare_backbone` is for these weights. It may not exist."""


class LayerTap(Protocol):
    """Chooses layers and turns them into one map of descriptors."""

    def select(self, layers: Layers) -> Sequence[str]:
        """The layers to run the network for."""

    def __call__(self, maps: Sequence[Tensor]) -> Tensor:
        """Those layers' maps, in that order -> (B, C, H, W)."""


class LocalNormalizer(Protocol):
    """Normalises the map of each view on its own."""

    def __call__(self, maps: Tensor) -> Sequence[Tensor]:
        """(B, C, H, W) -> one or more such maps. Each gets its own encoder."""


class Encoder(Protocol):
    """Turns all of a photo's descriptors into one vector."""

    state: State
    sample_size: int  # descriptors that `fit` wants; with 0, `fit` is never called
    normalizer: str  # the normalizer to use when a recipe names none

    def fit(self, descriptors: Tensor, seed: int) -> Self:
        """Learn `state` from (N, C). N may be smaller than `sample_size`."""

    def accumulate(self, descriptors: Tensor) -> Tensor:
        """(B, N, C) -> (B, ...) statistics, which the core adds up over a photo's views."""

    def finish(self, sums: Tensor, count: int) -> Tensor:
        """The sums over `count` descriptors a photo -> (B, D)."""


@runtime_checkable
class KeepsDirection(Protocol):
    """An optional ability of a tap, a normalizer or an encoder.

    Given a global layer, its output points the way that its input does, or their mean over the
    views. A stream can be compared with text only if all three of its steps do that.
    """

    keeps_direction: bool


@runtime_checkable
class GivesProbabilities(Protocol):
    """An optional ability of a normalizer: it turns class scores into probabilities."""

    gives_probabilities: bool


class Rows(Protocol):
    """The training photos' vectors (N, D), which may live on disk."""

    @property
    def widths(self) -> Sequence[int]:
        """The columns of each stream, in order. They add up to D."""

    def __len__(self) -> int: ...

    def blocks(self) -> Iterator[Tensor]:
        """All rows in order, a bounded number at a time."""

    def take(self, indices: Sequence[int]) -> Rows:
        """These rows, in this order. Nothing is read yet."""

    def matrix(self) -> Tensor:
        """All rows in memory: (N, D)."""

    def gram(self) -> Tensor:
        """The rows' inner products (N, N) in float64, computed once for all fits on them."""

    def combine(self, coefficients: Tensor) -> Tensor:
        """(K, N) -> (K, D): the product with the rows."""


class Classifier(Protocol):
    """Scores vectors for each class. It works on the CPU."""

    state: State

    def fit(self, rows: Rows, labels: Tensor, classes: Sequence[str], seed: int) -> Self:
        """Learn `state`. `labels` (N,) index `classes`, and every class has a row."""

    def scores(self, vectors: Tensor) -> Tensor:
        """(B, D) -> (B, K) raw scores, which the core turns into probabilities."""


@runtime_checkable
class SearchesSettings(Protocol):
    """An optional ability of a classifier whose `fit` searches for its own settings.

    To calibrate, the core fits again on folds. This spares it a search on each.
    """

    def settled(self) -> Self:
        """After `fit`: a new classifier with the settings that this one chose."""


@runtime_checkable
class ReadsProbabilities(Protocol):
    """A classifier that gets a fine-tuned network's class probabilities, scaled to unit length.

    It gives log-probabilities, which the core leaves as they are.
    """

    reads_probabilities: bool


@runtime_checkable
class UsesText(Protocol):
    """How a classifier says that it is a `TextClassifier`."""

    reads_text: bool


class TextClassifier(Protocol):
    """A classifier that also reads the classes' names."""

    reads_text: Literal[True]
    state: State

    @property
    def text_weight(self) -> float:
        """After `fit`: what a score gains for each unit of cosine with its class's text."""

    def fit(
        self, rows: Rows, labels: Tensor, classes: Sequence[str], seed: int, texts: Tensor
    ) -> Self:
        """`texts` (K, D) is laid out and weighted like a row, with zeros in the streams that have
        no text. A class may have no row, and there may be no rows at all.
        """

    def scores(self, vectors: Tensor) -> Tensor:
        """(B, D) -> (B, K) logits. With no rows to calibrate on, they are taken as they are."""


@dataclass(frozen=True)
class Examples:
    """All that "none" can be learned from. There may be no rows, and an event may have none."""

    rows: Rows
    # (N,): an index into the K `events`; K for a background photo; or UNLABELLED for a photo of
    # the archive, which most often shows none of the events.
    labels: Tensor
    events: Sequence[str]
    seed: int
    # Laid out and weighted like rows. Both are None if no stream reads text.
    texts: Tensor | None = None  # (K, D), of the events
    negative_texts: Tensor | None = None  # (M, D), of the classifier's `negative_prompts`
    logit_scale: float = 100.0  # the backbone's factor from a cosine to a logit
    # (N, K), only when learning from people's answers: true where a row is known not to show the
    # event. A row with only some events ruled out is UNLABELLED. A classifier may ignore this.
    ruled_out: Tensor | None = None


class NoneClassifier(Protocol):
    """Scores "none" as one more class beside the events. It works on the CPU."""

    negative_prompts: Sequence[str]  # texts of what is none of the events; it may be empty
    state: State

    def fit(self, examples: Examples) -> Self:
        """Learn `state`, or leave it empty if nothing in `examples` can teach "none"."""

    def scores(self, vectors: Tensor) -> Tensor:
        """(B, D) -> (B, K + 1) logits, the last for none.

        The core takes the probability of none from their softmax, with no calibration.
        """


@runtime_checkable
class ChoosesEvent(Protocol):
    """An optional ability of a classifier of none: to have a say in which event a photo shows.

    Only it hears that a photo is not of one event, which may make a similar event the right one.
    """

    @property
    def chooses_event(self) -> bool:
        """After `fit`, or once `state` is assigned: whether to use its logits for that."""


@runtime_checkable
class LearnsNone(Protocol):
    """A classifier's optional ability. One without it is paired with a classifier that has it."""

    def none_classifier(self) -> NoneClassifier:
        """A new one, not yet fitted."""
