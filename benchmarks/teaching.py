"""python -m benchmarks.teaching DATA: what rounds of answers add to the names of the events.

This is the test of `open_archive`, with DATA's training photos as the library. Their classes give
the answers. As in a library, "none" rules out only the events that have had a yes by then.
"""

import logging
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import torch
import typer
from sklearn.metrics import average_precision_score
from torch import Tensor

import eventrec
from benchmarks.open_archive import deal, held_out, photos_in
from eventrec.fitting.answers import Answered, fit_answers
from eventrec.inference.options import RunOptions
from eventrec.library.choosing import most_instructive
from eventrec.model.head import Head
from eventrec.model.opening import open_unlabelled
from eventrec.model.pipeline import Pipeline
from eventrec.words.names import Names

ROUNDS, QUESTIONS = 4, 25
TEACHERS = {
    "suggested": "Suggested photos",
    "yes-or-no": "Suggested photos, with yes or no for the suggested event",
    "no": "Suggested photos, with only the noes",
    "random": "Random photos",
}


@dataclass(frozen=True)
class Photos:
    vectors: Tensor
    widths: Sequence[int]
    classes: list[str]

    @classmethod
    def encode(cls, pipeline: Pipeline, paths: Sequence[Path]) -> Self:
        read = [photo for photo in pipeline.encode(paths, "Photos") if not photo.error]
        vectors = torch.stack([photo.vector for photo in read if photo.vector is not None])
        return cls(vectors, read[0].widths, [paths[photo.index].parent.name for photo in read])

    def truth(self, events: Sequence[str]) -> Tensor:
        return torch.tensor([[name == event for event in events] for name in self.classes])


def teach(
    pipeline: Pipeline, library: Photos, events: list[str], teacher: str, seed: int
) -> Iterator[Head]:
    """The head before any answer, and after each round."""
    vectors, truth = library.vectors, library.truth(events)
    yes, no = torch.zeros_like(truth), torch.zeros_like(truth)
    shuffled = torch.randperm(len(truth), generator=torch.Generator().manual_seed(seed))
    seen = torch.zeros_like(truth)  # a photo that was passed over isn't suggested again

    def fit() -> Head:
        said = (yes | no).any(1)
        answered = Answered(vectors[said], yes[said], no[said])
        return fit_answers(
            pipeline, library.widths, events, Names(), answered, vectors[~said], seed
        )

    yield (head := fit())
    for at_random in shuffled.split(QUESTIONS)[:ROUNDS]:
        asked = most_instructive(head.scores(vectors).open, ~seen, vectors.__getitem__, QUESTIONS)
        rows, about = torch.tensor(asked).unbind(1)
        if teacher == "random":
            rows = at_random
        seen[rows] = True
        if teacher in ("suggested", "random"):
            yes[rows] = truth[rows]
            no[rows] = ~truth[rows] & (yes.any(0) | truth[rows].any(1, keepdim=True))
        else:
            no[rows, about] = ~truth[rows, about]
            if teacher == "yes-or-no":
                yes[rows, about] = truth[rows, about]
                no |= yes.any(1, keepdim=True) & ~yes
        yield (head := fit())


def figures(groups: Sequence[tuple[Tensor, Tensor]], cut: float) -> str:
    """Precision, recall, F1 and mAP, from each group's scores and truth (N, K)."""
    areas: list[float] = []
    hits = given = wanted = 0
    for scores, truth in groups:
        areas += map(average_precision_score, truth.T.numpy(), scores.T.numpy(), strict=True)
        best, events = scores.max(1, keepdim=True)
        hits += int(truth.gather(1, events)[best >= cut].sum())
        given += int((best >= cut).sum())
        wanted += int(truth.sum())
    shares = (hits / max(given, 1), hits / wanted, 2 * hits / (given + wanted), np.mean(areas))
    return " | ".join(f"{100 * share:.1f}" for share in shares)


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="With train/CLASS/ and val/CLASS/.")],
    only: Annotated[list[str] | None, typer.Option(help=f"Of {', '.join(TEACHERS)}.")] = None,
    recipe: str = "default",
    seed: int = 0,
    tuning: Annotated[
        bool,
        typer.Option(help="Score held-out training photos instead of val, in shuffled groups."),
    ] = False,
) -> None:
    """Print a Markdown table, with a row for each round. Photos go through your cache."""
    if unknown := set(only or ()) - set(TEACHERS):
        raise typer.BadParameter(f"there is no teacher named {min(unknown)}")
    logging.getLogger("eventrec").setLevel(logging.ERROR)
    train = photos_in(data / "train")
    val = sorted(held_out(train, seed)) if tuning else photos_in(data / "val")
    pipeline = open_unlabelled(eventrec.make_recipe(recipe), RunOptions())
    library = Photos.encode(pipeline, sorted(set(train) - set(val)))
    scored = Photos.encode(pipeline, val)
    names = sorted(set(library.classes))
    if tuning:
        random.Random(seed).shuffle(names)
    print("| Questions | Asked | Precision | Recall | F1 | mAP |\n" + "|---" * 6 + "|")
    for teacher in only or TEACHERS:
        rounds: list[list[tuple[Tensor, Tensor]]] = [[] for _ in range(ROUNDS + 1)]
        for events in deal(names):
            heads = teach(pipeline, library, events, teacher, seed)
            for groups, head in zip(rounds, heads, strict=True):
                groups.append((head.scores(scored.vectors).open, scored.truth(events)))
        for number, groups in enumerate(rounds):
            row = figures(groups, pipeline.recipe.min_score)
            print(f"| {TEACHERS[teacher]} | {number * QUESTIONS} | {row} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
