"""What a review is of, in a form that can be handed to the process that scans."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import msgspec

from eventrec.inference.options import RunKeywords

if TYPE_CHECKING:
    from eventrec.model.model import Model
    from eventrec.model.pipeline import Pipeline


class Job(msgspec.Struct, frozen=True):
    roots: list[str]
    library: str
    model: str | None  # a file
    recipe: str | dict[str, Any]  # a name, a file, or a recipe's table
    backbones: list[str]
    device: str
    precision: str
    cache: bool
    weights: str | dict[str, str] | None
    ray: str | None  # an address, for the scan alone

    @property
    def running(self) -> RunKeywords:
        return RunKeywords(
            device=self.device, precision=self.precision, cache=self.cache, weights=self.weights
        )

    def open(self, running: RunKeywords) -> tuple[Pipeline, Model | None]:
        """This imports torch and may download weights, so the page never waits for it."""
        from eventrec.fitting.extract import pipeline_of
        from eventrec.inference.options import RunOptions
        from eventrec.model.loading import load
        from eventrec.recipes.recipe import Recipe
        from eventrec.recipes.resolve import make_recipe

        if self.model:
            model = load(self.model, **running)
            return model.pipeline, model
        base = Recipe.from_dict(self.recipe) if isinstance(self.recipe, dict) else self.recipe
        recipe = make_recipe(base, backbone=self.backbones)
        return pipeline_of(recipe, RunOptions(**running)), None
