"""python -m benchmarks.open_archive DATA: how right the labels are when most photos show none.

DATA's classes are dealt into groups of about five. Each group gets a model of its own events,
which then labels all of DATA's val photos. Precision and F1 are pooled over the groups.
"""

import csv
import logging
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from sklearn.metrics import average_precision_score

import eventrec

GROUP = 5
NAMES = Path(__file__).with_name("wider_names.csv")  # translated by a language model


@dataclass(frozen=True)
class Setting:
    title: str
    shots: int | None = None  # 0 for names alone, None for all training photos
    archive: str = ""  # "all" of the val photos, or a part of which "half" shows the events
    coded: bool = False


SETTINGS = {
    "names": Setting("Names alone", shots=0),
    **{str(shots): Setting(f"`--shots {shots}`", shots) for shots in (1, 2, 4, 5)},
    "all": Setting("All training photos"),
    "archive": Setting("The same, with `val` as `--archive`", archive="all"),
    "half": Setting("With an archive of which half shows the events", archive="half"),
    "coded": Setting("Coded names, with `val` as `--archive`", archive="all", coded=True),
}


@dataclass(frozen=True)
class Test:
    train: Sequence[Path]
    val: Sequence[Path]
    recipe: eventrec.Recipe
    precision: str
    seed: int
    names: Mapping[str, str]  # of the folders that the model knows by another name

    def groups(self) -> list[list[str]]:
        return deal(sorted({path.parent.name for path in self.train}))

    def model(self, labels: dict[str, str], setting: Setting) -> eventrec.Model:
        """`labels` has the name that the model knows each folder by."""
        if setting.shots == 0:
            return eventrec.zero_shot([*labels.values()], self.recipe, precision=self.precision)
        own = [path for path in self.val if path.parent.name in labels]
        others = [path for path in self.val if path.parent.name not in labels]
        half = own + others[:: max(1, len(others) // len(own))][: len(own)]
        with tempfile.NamedTemporaryFile("w", suffix=".csv", encoding="utf-8", newline="") as file:
            photos = (path for path in self.train if path.parent.name in labels)
            csv.writer(file).writerows((path, labels[path.parent.name]) for path in photos)
            file.flush()
            return eventrec.fit(
                file.name,
                self.recipe,
                archive={"all": self.val, "half": half}.get(setting.archive),
                shots=setting.shots,
                seed=self.seed,
                precision=self.precision,
            )

    def row(self, setting: Setting) -> str:
        right, scores, areas, wanted = [], [], [], 0
        for group in self.groups():
            labels = {
                name: f"c{n:03}" if setting.coded else self.names.get(name, name)
                for n, name in enumerate(group)
            }
            truth = np.array([labels.get(path.parent.name, "") for path in self.val])
            rows = self.model(labels, setting).predict(self.val)
            for name in set(truth) - {""}:
                areas.append(average_precision_score(truth == name, [r.scores[name] for r in rows]))
            right += [row.label == name for row, name in zip(rows, truth, strict=True) if row.label]
            scores += [row.score or 0 for row in rows if row.label]
            wanted += int(np.count_nonzero(truth))
        hits = sum(right)
        shares = (hits / len(right), hits / wanted, 2 * hits / (len(right) + wanted))
        figures = (f"{100 * share:.1f}" for share in (*shares, np.mean(areas)))
        return f"| {setting.title} | {' | '.join(figures)} | {np.mean(scores):.2f} |"


def deal(names: list[str]) -> list[list[str]]:
    count = max(1, len(names) // GROUP)
    return [names[start::count] for start in range(count)]


def names_in(language: str | None) -> dict[str, str]:
    with NAMES.open(encoding="utf-8", newline="") as file:
        return {row["folder"]: row[language] for row in csv.DictReader(file)} if language else {}


def photos_in(folder: Path) -> list[Path]:
    return sorted(folder.absolute().glob("*/*"))


def held_out(photos: Sequence[Path], seed: int) -> Iterator[Path]:
    """Three tenths of each class."""
    random = np.random.default_rng(seed)
    for name in sorted({path.parent.name for path in photos}):
        own = [path for path in photos if path.parent.name == name]
        yield from (own[n] for n in random.permutation(len(own))[: round(0.3 * len(own))])


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="With train/CLASS/ and val/CLASS/.")],
    only: Annotated[list[str] | None, typer.Option(help=f"Of {', '.join(SETTINGS)}.")] = None,
    recipe: str = "default",
    backbone: Annotated[list[str] | None, typer.Option()] = None,
    classifier: str | None = None,
    precision: str = "auto",
    seed: int = 0,
    language: Annotated[str | None, typer.Option(help=f"A column of {NAMES.name}.")] = None,
    tuning: Annotated[
        bool,
        typer.Option(help="Score held-out training photos instead of val, to choose settings."),
    ] = False,
) -> None:
    """Print a Markdown table, a row as each is measured. Photos go through your cache."""
    if unknown := set(only or ()) - set(SETTINGS):
        raise typer.BadParameter(f"there is no row named {min(unknown)}")
    logging.getLogger("eventrec").setLevel(logging.ERROR)
    train = photos_in(data / "train")
    val = sorted(held_out(train, seed)) if tuning else photos_in(data / "val")
    made = eventrec.make_recipe(recipe, backbone=backbone or (), classifier=classifier)
    test = Test(sorted(set(train) - set(val)), val, made, precision, seed, names_in(language))
    print("| Model | Precision | Recall | F1 | mAP | Labels' mean score |\n" + "|---" * 6 + "|")
    for name in only or SETTINGS:
        print(test.row(SETTINGS[name]), flush=True)


if __name__ == "__main__":
    typer.run(main)
