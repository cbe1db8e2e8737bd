"""Opens a benchmark or a user's folder as splits of labelled pairs."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

from rgbt_jax.cameras import four_channels, levels
from rgbt_jax.cameras.cameras import Cameras
from rgbt_jax.cameras.images import ImageSource, read_header, read_pixels
from rgbt_jax.cameras.rig import Rig, resizing, same_shape
from rgbt_jax.datasets import sources
from rgbt_jax.datasets.folders.options import FolderOptions
from rgbt_jax.datasets.model_labelled import labelling_rig
from rgbt_jax.datasets.survey import SPLIT_ORDER, Entry, Survey
from rgbt_jax.errors import InputError
from rgbt_jax.examples import Image, Labels, Split

_FRAMES_TO_FIT = 32
_WIDE_FRAMES_TO_FIT = 256  # one bright frame settles the scale, so more are worth a look


@dataclasses.dataclass(frozen=True)
class Dataset:
    name: str  # a benchmark's, or "folder"
    splits: dict[str, Split]
    unlabelled: Split
    cameras: Cameras
    fingerprint: str  # changes with the images, the labels and the rig, and not with their place
    partial: bool  # a benchmark with other pairs or labels than the official ones


@dataclasses.dataclass(frozen=True)
class _RawSplit:
    labels: Sequence[Labels]
    files: Callable[[int], tuple[Path, Path] | tuple[bytes, bytes]]

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> "_RawSplit":
        return cls([entry.labels for entry in entries], lambda i: (entries[i].rgb, entries[i].aux))


def open_dataset(
    name: str,
    root: str,
    *,
    data_dir: str = "",
    classes: Sequence[str] = ("person",),
    rig: str = "",
    cameras: Cameras | None = None,
    hold_out: bool = True,
    train_frames: str = "",
    rgb_folder: str = "",
    aux_folder: str = "",
    folds: int = 0,
    fold: int = 0,
    holdout: str = "balanced",
) -> Dataset:
    """`name` is a benchmark's, which is built through TFDS, or "folder" or "auto", which are read in place.

    `cameras` are a trained model's; without them the scaling is fitted to the data. `hold_out` takes a
    validation split from a user's folder that has none. `train_frames` is a list of KAIST frames to train on.
    The keys after it are for a user's folder: see FolderOptions.
    """
    if name in sources.BENCHMARKS:
        if rig:
            raise InputError(f"{name} comes aligned, and takes no rig. Leave data.rig empty.")
        if folds or rgb_folder or aux_folder:
            raise InputError(
                f"{name} has its own splits and layout. Leave data.folds, data.rgb_folder and "
                "data.aux_folder unset."
            )
        return _open_build(name, root, data_dir, cameras, train_frames)
    if name not in ("folder", "auto"):
        raise InputError(
            f"There is no dataset {name!r}. Choose from folder, {', '.join(sources.BENCHMARKS)}."
        )
    directory = sources.data_directory(data_dir)
    if not root and not sources.manual_directory(directory).exists():
        raise InputError(
            "No data was given. Set data.root (--config.data.root=DIR) to a folder that holds rgb/, thermal/ "
            f"and labels, or put them in {sources.manual_directory(directory)}."
        )
    path = Path(root).expanduser() if root else sources.manual_directory(directory)
    own_rig = Rig.load(rig) if rig else labelling_rig(path) or (cameras.rig if cameras else None)
    names = [classes] if isinstance(classes, str) else classes
    options = FolderOptions(names, own_rig, cameras, rgb_folder, aux_folder, hold_out, holdout, folds, fold)
    survey = sources.survey_path(path, directory, options, recognise=name == "auto")
    survey.report()
    return from_survey(survey, own_rig, cameras)


def from_survey(survey: Survey, rig: Rig | None, cameras: Cameras | None = None) -> Dataset:
    labelled = {name: [e for e in survey.splits.get(name, []) if e.labelled] for name in SPLIT_ORDER}
    splits = {name: _RawSplit.of(entries) for name, entries in labelled.items() if entries}
    unlabelled = _RawSplit.of([entry for entry in survey.entries() if not entry.labelled])
    cameras = cameras or dataclasses.replace(
        _fit(survey.name, [*splits.values(), unlabelled], survey.depth),
        only=survey.only,
        unnamed=survey.unnamed,
        rgb_white=_rgb_white(survey.entries()),
    )
    fingerprint = survey.fingerprint(survey.image_digest())
    if rig:
        fingerprint = hashlib.sha256(f"{fingerprint} {rig.to_json()}".encode()).hexdigest()[
            : len(fingerprint)
        ]
    cameras = dataclasses.replace(cameras, rig=rig)
    return _assemble(survey.name, splits, unlabelled, cameras, fingerprint, survey.partial)


def _open_build(name: str, root: str, data_dir: str, cameras: Cameras | None, train_frames: str) -> Dataset:
    from rgbt_jax.datasets.benchmarks import builders  # TFDS takes seconds to import.

    builder = builders.prepared(name, root, data_dir, train_frames)
    stored = builder.info.metadata
    splits = {
        split: _RawSplit(builder.labels(split), builder.encoded_pairs(split)) for split in stored["labels"]
    }
    cameras = cameras or _fit(name, list(splits.values()), depth=False)
    return _assemble(name, splits, _RawSplit.of([]), cameras, stored["fingerprint"], stored["partial"])


def _fit(name: str, splits: Sequence[_RawSplit], depth: bool) -> Cameras:
    """Fits to the first split that has the second camera, which is train wherever there is one."""
    if name in sources.BENCHMARKS and (prescribed := sources.BENCHMARKS[name].cameras):
        return prescribed
    for split in splits:
        if present := [index for index, labels in enumerate(split.labels) if labels.missing != "aux"]:
            sample = present[:: 1 + len(present) // _FRAMES_TO_FIT]
            cameras = Cameras.fit(
                (_aux_frame(split, index) for index in sample),
                depth=depth,
                to_grey=name not in sources.BENCHMARKS,
            )
            zoom = split.labels[sample[0]].size[0] / read_header(split.files(sample[0])[1]).size[0]
            return dataclasses.replace(cameras, zoom=zoom)
    return Cameras()


def _aux_frame(split: _RawSplit, index: int) -> ImageSource:
    rgb, aux = split.files(index)
    fourth = None if split.labels[index].missing else four_channels.second_of(rgb, aux)
    return aux if fourth is None else fourth


def _rgb_white(entries: Sequence[Entry]) -> float:
    wide = [entry.rgb for entry in entries if entry.labels.missing != "rgb" and entry.rgb_header.bits > 8]
    return levels.visible_scale(map(read_pixels, wide[:: 1 + len(wide) // _WIDE_FRAMES_TO_FIT]))


def _assemble(
    name: str,
    splits: dict[str, _RawSplit],
    unlabelled: _RawSplit,
    cameras: Cameras,
    fingerprint: str,
    partial: bool,
) -> Dataset:
    same_view = name in sources.BENCHMARKS and sources.BENCHMARKS[name].sizes_may_differ

    def read(split: _RawSplit, index: int) -> tuple[Image, Image]:
        rgb, aux = split.files(index)
        if missing := split.labels[index].missing:
            size = split.labels[index].size
            return (
                cameras.prepare_one(None, aux, size) if missing == "rgb" else cameras.prepare_one(rgb, None)
            )
        if same_view and not same_shape(size := split.labels[index].size, aux_size := read_header(aux).size):
            return dataclasses.replace(cameras, rig=Rig.of(resizing(aux_size, size), size, aux_size)).prepare(
                rgb, aux
            )
        return cameras.prepare(rgb, aux)

    def decoded(split: _RawSplit) -> Split:
        return Split(split.labels, functools.partial(read, split))

    opened = {key: decoded(split) for key, split in splits.items()}
    return Dataset(name, opened, decoded(unlabelled), cameras, fingerprint, partial)
