"""The figures of several recipes on one split, as a table and as records."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from eventrec.evaluation.grids import Cell
from eventrec.evaluation.ranking import Floats, interval
from eventrec.evaluation.report.scores import framed_report
from eventrec.evaluation.scored import Scored
from eventrec.photos.find import LeftOut
from eventrec.tables import Table, as_html, as_text, csv_lines
from eventrec.terminal import counted, printable


@dataclass
class Figure:
    """An estimate with its 95% bootstrap interval, as shares and not percentages."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{100 * self.value:.1f} ({100 * self.low:.1f}-{100 * self.high:.1f})"

    def signed(self) -> str:
        return f"{100 * self.value:+.1f} ({100 * self.low:+.1f} to {100 * self.high:+.1f})"


@dataclass
class Result:
    cell: Cell
    map: Figure
    chalearn_map: Figure
    accuracy: Figure
    scored: Scored = field(repr=False, compare=False)
    map_draws: Floats = field(repr=False, compare=False)  # of resamples that all results share


@dataclass(repr=False)
class Comparison:
    split: str
    photos: int
    also_in_training: int
    results: list[Result]
    left_out: LeftOut
    near_duplicates: dict[Path, Path]
    counted_as_none: dict[str, int]  # the photos of each class that training lacks

    @property
    def best(self) -> Result:
        """By mAP."""
        return max(self.results, key=lambda result: result.map.value)

    def difference(self, result: Result) -> Figure:
        """Its mAP less the best. The interval is paired: each resample scores both."""
        best = self.best
        value = result.map.value - best.map.value
        return Figure(value, *interval(value, result.map_draws - best.map_draws, lowest=-1))

    def table(self) -> Table:
        """For people: percentages. Cells with a column are laid out as in the paper's Table 1."""
        labels = list(self.results[0].cell.row)
        if any(result.cell.column for result in self.results):
            return self._table_with_columns(labels)
        table = [[*labels, "mAP", "ChaLearn mAP", "accuracy", "mAP less the best"]]
        for result in self.results:
            figures = map(str, (result.map, result.chalearn_map, result.accuracy))
            difference = "best" if result is self.best else self.difference(result).signed()
            table.append([*result.cell.row.values(), *figures, difference])
        return table

    def _table_with_columns(self, labels: list[str]) -> Table:
        columns = dict.fromkeys(r.cell.column for r in self.results if r.cell.column)
        by_row: dict[tuple[str, ...], dict[str | None, Result]] = {}
        for result in self.results:
            by_row.setdefault(tuple(result.cell.row.values()), {})[result.cell.column] = result
        table = [
            [*labels, *(f"{column} {kind}" for kind in ("mAP", "ChaLearn") for column in columns)]
        ]
        for row, found in by_row.items():
            usual = [str(found[c].map) if c in found else "" for c in columns]
            theirs = [
                f"{100 * found[c].chalearn_map.value:.1f}" if c in found else "" for c in columns
            ]
            table.append([*row, *usual, *theirs])
        return table

    def records(self) -> list[dict[str, Any]]:
        """A flat record for each cell, for `pandas.DataFrame`. Figures are not percentages."""
        records = []
        for result in self.results:
            record: dict[str, Any] = dict(result.cell.row)
            if result.cell.column:
                record["nets"] = result.cell.column
            figures = {
                "map": result.map,
                "chalearn_map": result.chalearn_map,
                "accuracy": result.accuracy,
                "map_difference": self.difference(result),
            }
            for name, figure in figures.items():
                record |= {name: figure.value, f"{name}_low": figure.low}
                record[f"{name}_high"] = figure.high
            records.append(record)
        return records

    def csv(self) -> str:
        records = self.records()
        rows = (
            [round(v, 6) if isinstance(v, float) else printable(v) for v in r.values()]
            for r in records
        )
        return "".join(f"{line}\n" for line in csv_lines([*map(printable, records[0])], rows))

    def __repr__(self) -> str:
        return f"{self._caption()}\n{as_text(self.table())}"

    def _repr_html_(self) -> str:
        return as_html(self.table(), self._caption()) + framed_report(self.best.scored, self)

    def _caption(self) -> str:
        return f"On {counted(self.photos, 'photo')} ({self.split}), with 95% bootstrap intervals:"
