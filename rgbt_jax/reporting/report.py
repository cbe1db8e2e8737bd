"""What report.html says about a run."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import PIL.Image

from rgbt_jax.datasets.model_labelled import count_model_labelled
from rgbt_jax.drawing.curves import Series, plot_history
from rgbt_jax.drawing.diagnosis import draw_attention, draw_mistakes
from rgbt_jax.examples import Split
from rgbt_jax.files import write_whole
from rgbt_jax.formats.run_files import read_log
from rgbt_jax.formats.stored_model import StoredModel
from rgbt_jax.predictions import Prediction
from rgbt_jax.reporting.attention import FUSIONS_WITH_ATTENTION, attention_maps
from rgbt_jax.reporting.markup import text_rows
from rgbt_jax.reporting.page import Section, render
from rgbt_jax.reporting.runs import Run
from rgbt_jax.reporting.tables import tables
from rgbt_jax.tasks.scoring import AGREEMENT, Scoring

_WORST_CASES = 6


@dataclasses.dataclass(frozen=True)
class Evidence:
    """A model's answers on one split."""

    model: StoredModel
    name: str
    split: Split
    predictions: Sequence[Prediction]


def write_report(path: Path, evidence: Evidence) -> None:
    """For the finished run in whose folder `path` lies."""
    run = Run.read(path.parent)
    summary = (
        f"{run.method}, trained for {run.config['task']} on {run.data} with seed {run.seed}. "
        f"This is the model of step {run.results['best_step']} of {run.results['steps']}, the best on val."
    )
    if by_model := count_model_labelled(evidence.split.labels):
        summary += (
            f" {by_model} of the frames of {evidence.name} are model-labelled, so its scores and mistakes "
            f"show {AGREEMENT}."
        )
    sections = [_scores(run), _overview(evidence), _training(run, evidence.model.scoring), _worst(evidence)]
    sections += filter(None, [_attention(evidence), _reconstructions(run)])
    write_whole(path, render(run.name, summary, sections, [("Key", "Value"), *run.config.items()]))


def _scores(run: Run) -> Section:
    scored = [table for split in reversed(run.splits) for table in tables([run], split)]
    if any(row.seeds is None for table in scored for row in table.rows):
        text = (
            "The published row is the paper's own. Keys in brackets are where this run left the row's preset."
        )
    else:
        text = (
            "No published figure is comparable: that takes one of the papers' methods, on the whole test "
            "split of its benchmark."
        )
    grids = [
        (f"{table.caption} {run.splits[table.split].baseline}".strip(), text_rows(table)) for table in scored
    ]
    return Section("Scores", text, tables=grids)


def _overview(evidence: Evidence) -> Section:
    title, caption, figure = evidence.model.scoring.overview(evidence.predictions, evidence.split.labels)
    return Section(
        title, pictures=[(f"Over the {len(evidence.split)} pairs of {evidence.name}. {caption}", figure)]
    )


def _training(run: Run, scoring: Scoring) -> Section:
    panels: dict[str, dict[str, Series]] = {}
    log = read_log(run.folder)
    for row in log:
        if "val" in row:
            title, values = "Validation", scoring.row(row["val"]).figures
        else:
            title = "Pretraining" if row["stage"] == "pretrain" else "Training"
            values = {key: row[key] for key in row if key not in ("stage", "step", "grad_norm", "skipped")}
        for name, value in values.items():
            if value is not None:
                panels.setdefault(title, {}).setdefault(name, {})[row["step"]] = value
    if sum("val" in row for row in log) < 2:  # One point makes no curve.
        panels.pop("Validation", None)
    caption = "Losses are means since the point before."
    caption += " The dashed line marks the model that was kept." * ("Validation" in panels)
    skipped = sum("skipped" in row for row in log)
    text = f"Steps skipped for a loss or gradient that was not finite: {skipped}." if skipped else ""
    return Section(
        "Curves", text, [(caption, plot_history(panels, {"Validation": run.results["best_step"]}))]
    )


def _worst(evidence: Evidence) -> Section:
    scoring, split, predictions = evidence.model.scoring, evidence.split, evidence.predictions
    pictures = [
        (f"{split.labels[index].id}: {mistake}", draw_mistakes(split[index], predictions[index]))
        for index, mistake in scoring.worst_cases(predictions, split.labels, _WORST_CASES).items()
    ]
    key = scoring.MISTAKES_KEY
    return Section(f"Worst cases of {evidence.name}", key if pictures else "There are no mistakes.", pictures)


def _attention(evidence: Evidence) -> Section | None:
    model, labels = evidence.model, evidence.split.labels
    if model.predictor.network.fusion not in FUSIONS_WITH_ATTENTION:
        return None
    fullest = max(range(len(labels)), key=lambda index: len(labels[index].points))
    example = model.predictor.at_working_size(evidence.split[fullest])
    centre, points = np.array(example.labels.size[::-1]) / 2, example.labels.points
    query = min(points, key=lambda point: float(np.linalg.norm(point - centre)), default=centre)
    pictures = []
    for block in attention_maps(model, example, query):
        on_aux, on_rgb = block.weights.max(axis=(1, 2))
        caption = (
            f"Stage {block.stage}, {block.weights[0].size} tokens. "
            f"The highest weight is {on_rgb:.2%} on the left and {on_aux:.2%} on the right."
        )
        pictures.append((caption, draw_attention(example, query, block.weights, block.token_side)))
    text = (
        f"Where the marked token of {example.labels.id} looks in the other camera, as the mean of the heads. "
        "Left: the second camera's query, on RGB. Right: RGB's query, on the second camera. "
        "Colours run from no weight (dark) to each picture's highest (yellow), so an even map is all yellow."
    )
    return Section("Attention", text, pictures)


def _reconstructions(run: Run) -> Section | None:
    path = run.folder / "pictures" / "reconstructions.png"
    if not path.exists():
        return None
    caption = (
        "A row for each training crop: masked, rebuilt and original, for RGB and then the second camera."
    )
    with PIL.Image.open(path) as image:
        return Section("Reconstructions from pretraining", pictures=[(caption, np.asarray(image))])
