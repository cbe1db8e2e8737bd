"""Finds the data that a path points to, in a folder or in archives, and surveys it."""

import os
from collections.abc import Sequence
from pathlib import Path

from rgbt_jax.cameras import naming
from rgbt_jax.datasets import archives
from rgbt_jax.datasets.benchmarks.benchmark import Benchmark
from rgbt_jax.datasets.benchmarks.cvc14 import CVC14
from rgbt_jax.datasets.benchmarks.kaist import KAIST
from rgbt_jax.datasets.benchmarks.rgbt_cc import RGBT_CC
from rgbt_jax.datasets.benchmarks.shanghaitech_rgbd import SHANGHAITECH_RGBD
from rgbt_jax.datasets.folders.options import FolderOptions
from rgbt_jax.datasets.folders.reading import survey_folder
from rgbt_jax.datasets.survey import Survey
from rgbt_jax.errors import InputError

BENCHMARKS = {benchmark.name: benchmark for benchmark in (RGBT_CC, SHANGHAITECH_RGBD, KAIST, CVC14)}


class NoDataError(InputError):
    """The place holds nothing of the benchmark that was asked for."""


def data_directory(data_dir: str | os.PathLike = "") -> Path:
    """Where builds and unpacked archives go: TFDS's own default, found without its slow import."""
    return (
        Path(data_dir or os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets").expanduser().absolute()
    )


def manual_directory(data_dir: Path) -> Path:
    return data_dir / "downloads" / "manual"


def survey_benchmark(benchmark: Benchmark, root: Path, data_dir: Path, train_frames: str = "") -> Survey:
    survey = Survey(benchmark.name, root)
    files = _with_archives(_files_under(root, data_dir)[1], [benchmark], data_dir, survey.warnings)
    if not any(map(benchmark.pattern.search, files)):
        raise NoDataError(
            f"{benchmark.title} is not in {root}. {benchmark.instructions} Put the archive or the unpacked "
            f"folder in {manual_directory(data_dir)}, or give its path as data.root (--manual_dir for "
            f"`rgbt build`). {' '.join(survey.warnings)}".strip()
        )
    if train_frames:
        files["train_frames"] = Path(train_frames).expanduser()
    return _read(benchmark, files, survey)


def survey_path(root: Path, data_dir: Path, options: FolderOptions, *, recognise: bool) -> Survey:
    """A user's folder or, with `recognise`, whichever benchmark's layout is there."""
    if not root.exists():
        raise InputError(f"{root} does not exist. Give the folder that holds the pairs and their labels.")
    folder, files = _files_under(root, data_dir)
    # The benchmarks come aligned, so a rig means a user's own cameras. So do keys that only a folder takes.
    if recognise and not (options.rig or options.rgb_folder or options.aux_folder or options.folds):
        unreadable: list[str] = []
        with_archives = _with_archives(files, list(BENCHMARKS.values()), data_dir, unreadable)
        found = [benchmark for benchmark in BENCHMARKS.values() if benchmark.recognises(with_archives)]
        if len(found) > 1:
            raise InputError(f"{root} holds {naming.some(item.title for item in found)}. Give one's folder.")
        if found:
            return _read(found[0], with_archives, Survey(found[0].name, root, warnings=unreadable))
    return survey_folder(folder, list(files.values()), options)


def _read(benchmark: Benchmark, files: dict[str, Path], survey: Survey) -> Survey:
    with survey.collecting():
        benchmark.read(files, survey)
    if not survey.entries() and not survey.errors:
        survey.errors.append(f"{survey.root} holds no whole pair with labels. {benchmark.instructions}")
    return survey


def _files_under(root: Path, data_dir: Path) -> tuple[Path, dict[str, Path]]:
    folder = archives.unpack(root, data_dir) if root.is_file() else root
    return folder, {"/".join(path.parts[len(folder.parts) :]): path for path in naming.list_files(folder)}


def _with_archives(
    files: dict[str, Path], benchmarks: Sequence[Benchmark], data_dir: Path, unreadable: list[str]
) -> dict[str, Path]:
    """Adds the benchmarks' files from the archives among `files`, unless they lie unpacked there too."""

    def identity(name: str) -> str:
        matches = (benchmark.pattern.search(name) for benchmark in benchmarks)
        return next((match[0] for match in matches if match), "")

    packed = {name: path for name, path in files.items() if path.suffix.lower() in archives.ARCHIVE_SUFFIXES}
    files = dict(files)
    known = {"", *map(identity, files)} if packed else set()
    for name, archive in packed.items():
        try:
            inside = [
                item for item in archives.peek(archive) if not any(map(naming.is_hidden, Path(item).parts))
            ]
        except InputError as error:
            unreadable.append(str(error))
            continue
        if any(identity(item) not in known for item in inside):
            unpacked = _files_under(archive, data_dir)[1]
            files |= {
                f"{name}/{item}": path for item, path in unpacked.items() if identity(item) not in known
            }
            known.update(map(identity, unpacked))
    return files
