"""What a person needs to check a model's labels: a sheet, a list, and files for the labelling tools."""

import logging
from collections.abc import Sequence

from rgbt_jax.cameras.rig import Rig
from rgbt_jax.datasets import inspection, sources
from rgbt_jax.datasets.folders.options import FolderOptions
from rgbt_jax.datasets.model_labelled import ModelLabels
from rgbt_jax.drawing.sheets import contact_sheet
from rgbt_jax.labelling.storage import Storage, encoded
from rgbt_jax.labels import writers
from rgbt_jax.labels.model_labels import LabelledFrame
from rgbt_jax.spreadsheet import BYTE_ORDER_MARK, csv_line

SHEET, LIST = "sheet.jpg", "review.csv"
_ON_THE_SHEET = 12


def doubt(frame: LabelledFrame) -> float:
    """A score at the threshold adds 1, and one of 0 or 1 nothing. So does each warning add 1."""
    limit = frame.threshold
    nearness = (score / limit if score <= limit else (1 - score) / (1 - limit) for score in frame.scores)
    return sum(nearness) + len(frame.warnings)


def write_review(storage: Storage, frames: Sequence[LabelledFrame], rig: Rig | None) -> list[LabelledFrame]:
    """Returns the frames that nobody has corrected, the most doubtful first.

    It reads the folder as training will, and so raises what training would.
    """
    frames = sorted(frames, key=doubt, reverse=True)
    _publish(storage, "cvat.xml", writers.cvat_xml(frames))
    _publish(storage, "label_studio.json", writers.label_studio_tasks(frames))
    _publish(storage, "label_studio_config.xml", writers.label_studio_config(frames))
    options = FolderOptions(rig=rig, hold_out=False)
    survey = sources.survey_path(storage.root, storage.root, options, recognise=False)
    survey.report()
    corrected = {e.rgb for e in survey.entries() if e.labelled and not isinstance(e.labels, ModelLabels)}
    waiting = [frame for frame in frames if storage.root / frame.file not in corrected]
    lines = [csv_line(["frame", "doubt", "model-labelled people", "unsure", "warnings"])]
    for frame in waiting:
        unsure = sum(mark.ignore for mark in frame.marks)
        cells = round(doubt(frame), 2), len(frame.scores) - unsure, unsure, " ".join(frame.warnings)
        lines.append(csv_line([frame.id, *cells]))
    _publish(storage, LIST, BYTE_ORDER_MARK + b"".join(lines))
    _publish(storage, SHEET, encoded(contact_sheet(inspection.titled_sample(survey, rig, _ON_THE_SHEET))))
    return waiting


def _publish(storage: Storage, name: str, content: bytes) -> None:
    if moved := storage.publish(name, content):
        logging.getLogger(__name__).info("Your changed %s is now %s.", name, moved)
