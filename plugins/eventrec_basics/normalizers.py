"""Normalizers, among them those of the paper's TDD descriptors (section 3.4)."""

from torch import Tensor
from torch.nn import functional as F

EPSILON = 1e-6


def _by_maximum(maps: Tensor, dims: tuple[int, ...]) -> Tensor:
    # The same as the plain maximum after a ReLU, and still sound for a ViT's signed values.
    return maps / (maps.abs().amax(dims, keepdim=True) + EPSILON)


class Identity:
    keeps_direction = True

    def __call__(self, maps: Tensor) -> list[Tensor]:
        return [maps]


class L2:
    keeps_direction = True

    def __call__(self, maps: Tensor) -> list[Tensor]:
        return [F.normalize(maps, dim=1)]


class Spatial:
    def __call__(self, maps: Tensor) -> list[Tensor]:
        return [_by_maximum(maps, (2, 3))]


class Channel:
    def __call__(self, maps: Tensor) -> list[Tensor]:
        return [_by_maximum(maps, (1,))]


class Softmax:
    gives_probabilities = True

    def __call__(self, maps: Tensor) -> list[Tensor]:
        return [maps.softmax(1)]


class Tdd:
    def __call__(self, maps: Tensor) -> list[Tensor]:
        return Spatial()(maps) + Channel()(maps)
