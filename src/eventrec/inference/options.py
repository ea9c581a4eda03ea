"""How a job runs its networks. These options change no recipe."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypedDict

from eventrec.files import StrPath
from eventrec.inference.ray.cluster import RayCluster

# A file for the only backbone, or files by backbone name.
Weights = StrPath | Mapping[str, StrPath] | None


@dataclass(frozen=True)
class RunOptions:
    device: str = "auto"
    precision: str = "auto"
    cache: bool = True  # whether photos' features are read from the cache and kept there
    weights: Weights = None  # the user's own, instead of the published ones
    ray: RayCluster | None = None

    def for_a_screen(self) -> RunOptions:
        """The user's weights are for the recipe's own networks."""
        return replace(self, weights=None)


class RunKeywords(TypedDict, total=False):
    """The same, as the keyword arguments of every public function that runs a network."""

    device: str
    precision: str
    cache: bool
    weights: Weights
    ray: RayCluster | None
