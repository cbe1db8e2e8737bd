"""Opens a benchmark or a user's folder as splits of labelled pairs."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from rgbt_jax.data import naming
from rgbt_jax.data.cameras import Cameras
from rgbt_jax.data.example import Split
from rgbt_jax.data.folder import survey_folder
from rgbt_jax.data.rig import Rig
from rgbt_jax.data.survey import SPLIT_ORDER, Entry


@dataclasses.dataclass(frozen=True)
class Dataset:
    name: str
    splits: dict[str, Split]
    unlabelled: Split
    cameras: Cameras
    fingerprint: str
    partial: bool


def open_dataset(
    name: str,
    root: str,
    *,
    data_dir: str = "",
    classes: Sequence[str] = ("person",),
    rig: str = "",
    cameras: Cameras | None = None,
    hold_out: bool = True,
) -> Dataset:
    own_rig = Rig.load(rig) if rig else cameras.rig if cameras else None
    survey = survey_folder(Path(root), naming.list_files(Path(root)), classes, own_rig, hold_out)
    survey.report()
    entries = survey.entries()
    cameras = cameras or Cameras.fit([e.aux for e in entries[:: 1 + len(entries) // 32]], depth=survey.depth)
    fitted = dataclasses.replace(cameras, rig=own_rig)

    def split(chosen: list[Entry]) -> Split:
        return Split([e.labels for e in chosen], lambda i: fitted.prepare(chosen[i].rgb, chosen[i].aux))

    labelled = {key: [e for e in survey.splits.get(key, []) if e.labelled] for key in SPLIT_ORDER}
    splits = {key: split(chosen) for key, chosen in labelled.items() if chosen}
    unlabelled = split([e for e in entries if not e.labelled])
    return Dataset(survey.name, splits, unlabelled, fitted, survey.fingerprint(survey.image_digest()), False)
