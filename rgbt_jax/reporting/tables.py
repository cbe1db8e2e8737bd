"""Runs gathered into tables: one for each test, and a row for each experiment over its seeds."""

import dataclasses
import statistics
from collections.abc import Sequence

from rgbt_jax.errors import InputError
from rgbt_jax.formats.run_files import Settings
from rgbt_jax.reporting.papers import published
from rgbt_jax.reporting.runs import Run


@dataclasses.dataclass(frozen=True)
class Cell:
    mean: float | None = None
    spread: float | None = None  # the sample standard deviation, from two seeds up

    @classmethod
    def of(cls, values: Sequence[float | None]) -> "Cell":
        numbers = [value for value in values if value is not None]
        if len(numbers) < len(values):
            return cls()
        return cls(statistics.mean(numbers), statistics.stdev(numbers) if len(numbers) > 1 else None)

    def text(self, plus_minus: str = "±") -> str:
        if self.mean is None:
            return "-"
        return f"{self.mean:.2f}" + ("" if self.spread is None else f" {plus_minus} {self.spread:.2f}")


@dataclasses.dataclass(frozen=True)
class Row:
    method: str
    source: str  # the runs' names, or the paper's authors
    seeds: int | None  # None for a published row
    cells: dict[str, Cell]


@dataclasses.dataclass(frozen=True)
class Table:
    data: str
    split: str
    rules: str
    rows: list[Row]

    @property
    def columns(self) -> list[str]:
        return list(self.rows[0].cells)

    @property
    def caption(self) -> str:
        caption = f"Scores on the {self.split} split of {self.data} ({self.rules})."
        if self.split == "val":
            caption += " This split chose the model, so it flatters it."
        if any((row.seeds or 0) > 1 for row in self.rows):
            caption += " Mean and sample standard deviation over seeds."
        return caption


def tables(runs: Sequence[Run], split: str | None = None) -> list[Table]:
    """Without a `split`, each run's test scores, or its validation scores where it has none."""
    tests: dict[tuple[str, str, str], list[Run]] = {}
    for run in {run.folder.resolve(): run for run in runs}.values():
        scored = split or ("test" if "test" in run.splits else "val")
        if scored not in run.splits:
            raise InputError(f"{run.folder} has no {scored} scores. Use --split=val, or leave it out.")
        test = (run.fingerprint, scored, run.splits[scored].rules)
        tests.setdefault(test, []).append(run)
    return [
        Table(alike[0].data, scored, scoring, _rows(_by_experiment(alike), scored))
        for (_, scored, scoring), alike in tests.items()
    ]


def _by_experiment(runs: Sequence[Run]) -> list[list[Run]]:
    """A seed that comes again gets a row of its own: pooled, it would make the spread look smaller."""
    groups: list[list[Run]] = []
    for run in runs:
        for group in groups:
            seeds = [other.seed for other in group]
            if group[0].experiment == run.experiment and run.seed not in seeds:
                group.append(run)
                break
        else:
            groups.append([run])
    return groups


def _rows(groups: Sequence[Sequence[Run]], split: str) -> list[Row]:
    methods: dict[str, list[Sequence[Run]]] = {}
    for group in groups:
        methods.setdefault(group[0].method, []).append(group)
    rows = []
    for method, namesakes in methods.items():
        for group in namesakes:
            paper = published(group[0], split)
            changes = _differences(group[0], [other[0] for other in namesakes])
            changes |= paper.departures if paper else {}
            label = ", ".join(f"{key}={value}" for key, value in changes.items())
            scores = [run.splits[split].figures for run in group]
            cells = {column: Cell.of([seed[column] for seed in scores]) for column in scores[0]}
            names = ", ".join(run.name for run in group)
            rows.append(Row(f"{method} ({label})" if label else method, names, len(group), cells))
        if paper:
            cells = {column: Cell(paper.figures.get(column)) for column in cells}
            rows.append(Row(method, f"published by {paper.authors}", None, cells))
    return rows


def _differences(run: Run, others: Sequence[Run]) -> Settings:
    return {
        key: value
        for key, value in run.experiment.items()
        if any(other.experiment.get(key) != value for other in others)
    }
