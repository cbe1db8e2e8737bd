"""Labels the frames that this model has not labelled yet."""

import contextlib
import dataclasses
from collections.abc import Iterator

import filelock
from tqdm.auto import tqdm

from rgbt_jax.cameras.rig import Rig
from rgbt_jax.datasets.model_labelled import labelling_rig
from rgbt_jax.errors import InputError
from rgbt_jax.files import write_json
from rgbt_jax.labelling.review import write_review
from rgbt_jax.labelling.shots import Files, Report, Videos
from rgbt_jax.labelling.storage import Storage
from rgbt_jax.labelling.teacher import Teacher
from rgbt_jax.labels import model_labels
from rgbt_jax.labels.model_labels import LabelledFrame
from rgbt_jax.labels.writers import view_name


@dataclasses.dataclass(frozen=True)
class Labelled:
    new: int
    frames: list[LabelledFrame]  # all that the folder has
    waiting: list[LabelledFrame]  # for a person, the most doubtful first


def label_shots(
    teacher: Teacher, shots: Files | Videos, storage: Storage, rig: Rig | None, report: Report
) -> Labelled:
    journal, new = storage.folder / model_labels.JOURNAL, 0
    with _claimed(storage):
        latest = {row.id: row for row in (model_labels.read_journal(journal) if journal.exists() else [])}
        _keep_rig(storage, rig, first=not latest)
        for shot in tqdm(shots, "label", unit="frame", leave=False, disable=None):
            try:
                places = storage.places(shot)
                if shot.id in latest and latest[shot.id].model == teacher.name:
                    continue
                frame, result = teacher.label(shot, next(iter(places)).relative_to(storage.root).as_posix())
            except InputError as error:
                report(str(error))
                continue
            # The journal comes last, so that a frame which it lists is whole.
            storage.keep_frames(places)
            storage.keep_view(view_name(frame), result)
            model_labels.add_to_journal(journal, frame)
            latest[shot.id], new = frame, new + 1
        frames = [frame for frame in latest.values() if (storage.root / frame.file).exists()]
        return Labelled(new, frames, write_review(storage, frames, rig) if frames else [])


@contextlib.contextmanager
def _claimed(storage: Storage) -> Iterator[None]:
    for folder in (storage.folder, storage.root / model_labels.CORRECTIONS):
        folder.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(storage.folder / ".lock", blocking=False):
            yield
    except filelock.Timeout:
        raise InputError(f"Another `rgbt label` is writing to {storage.root}. Wait for it.") from None


def _keep_rig(storage: Storage, rig: Rig | None, first: bool) -> None:
    before, now = (each and each.to_json() for each in (labelling_rig(storage.root), rig))
    if before != now and not first:
        raise InputError(f"The frames in {storage.root} have another rig, or none. Choose another --out.")
    if now:
        write_json(storage.folder / model_labels.RIG, now)
