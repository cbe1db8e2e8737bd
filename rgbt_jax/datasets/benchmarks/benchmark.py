"""What describes a benchmark, and the steps that reading any of them takes."""

import collections
import dataclasses
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.datasets.survey import Survey
from rgbt_jax.errors import InputError

Files = Mapping[str, Path]  # by their POSIX paths below the root, or inside an archive
VALIDATION_SHARE = 0.1


@dataclasses.dataclass(frozen=True)
class Benchmark:
    name: str
    title: str
    pattern: re.Pattern[str]  # finds the end of the path of every file that belongs to it
    signatures: tuple[str, ...]  # each is found in some such path, and a user's own folder lacks one
    read: Callable[[Files, Survey], None]
    has_boxes: bool
    instructions: str
    homepage: str
    cameras: Cameras | None = None  # where the authors prescribe the scaling
    sizes_may_differ: bool = False  # a pair's frames show one view, whatever their aspect ratios

    def recognises(self, names: Iterable[str]) -> bool:
        own = [name for name in names if self.pattern.search(name)]
        return all(any(re.search(mark, name, re.IGNORECASE) for name in own) for mark in self.signatures)


def matching(files: Files, pattern: str) -> Iterator[tuple[re.Match[str], Path]]:
    expression = re.compile(f"(?:^|/){pattern}$", re.IGNORECASE)
    return ((match, path) for name, path in files.items() if (match := expression.search(name)))


def by_groups(files: Files, pattern: str) -> dict[tuple[str, ...], Path]:
    """The files whose paths end in `pattern`, by its groups in lower case."""
    found: dict[tuple[str, ...], Path] = {}
    for match, path in matching(files, pattern):
        if (first := found.setdefault(tuple(map(str.lower, match.groups())), path)) != path:
            raise InputError(f"{first} and {path} are two copies of one file. Give a folder with one copy.")
    return found


def note_missing(survey: Survey, names: Iterable[str]) -> None:
    by_folder = collections.defaultdict(list)
    for path in map(PurePosixPath, names):
        by_folder[path.parent].append(path.name)
    for folder, files in by_folder.items():
        survey.warnings.append(
            f"Missing from {folder if folder.name else survey.root}: {_with_ranges(files)}."
        )
        survey.partial = True


def _with_ranges(names: list[str]) -> str:
    """Writes a long run of consecutive numbers as its first and last names."""

    def run_of(item: tuple[int, str]) -> tuple[str, int]:
        numbers = re.findall(r"[0-9]+", item[1]) or ["0"]
        return re.sub(r"[0-9]+", "", item[1]), int(numbers[-1]) - item[0]

    runs = [[name for _, name in run] for _, run in itertools.groupby(enumerate(names), run_of)]
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 10 else ", ".join(run) for run in runs)


def compare_sizes(survey: Survey, found: Mapping[str, int], official: Mapping[str, int]) -> None:
    if any(found.get(split, 0) != size for split, size in official.items()):
        sizes = ", ".join(f"{split} has {found.get(split, 0)} of {size}" for split, size in official.items())
        survey.warnings.insert(0, f"This is a partial copy of {survey.name}: {sizes} official pairs.")
        survey.partial = True


def labelled_sizes(survey: Survey) -> dict[str, int]:
    return {split: sum(entry.labelled for entry in entries) for split, entries in survey.splits.items()}
