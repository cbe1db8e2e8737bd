"""The papers' figures, which this code has not reproduced, and when a run may stand beside them."""

import dataclasses

from rgbt_jax.configs.loading import load_config
from rgbt_jax.formats.run_files import Settings, as_settings
from rgbt_jax.reporting.methods import method_name
from rgbt_jax.reporting.runs import Run
from rgbt_jax.tasks.counting.scoring import COUNTING_COLUMNS
from rgbt_jax.tasks.detection.scoring import MISS_RATE_COLUMNS
from rgbt_jax.tasks.scoring import Figures


@dataclasses.dataclass(frozen=True)
class Paper:
    """One benchmark's test figures."""

    authors: str
    preset: str
    columns: tuple[str, ...]
    rows: dict[str, tuple[float, ...]]  # by the preset's variant


PAPERS = {
    # Table 2.
    "rgbt_cc": Paper(
        "Wu et al.",
        "rgbtcc",
        COUNTING_COLUMNS,
        {
            "csrnet_early": (20.40, 23.58, 28.03, 35.51, 35.26),
            "csrnet_late": (19.87, 25.60, 31.93, 41.60, 35.09),
            "csrnet_mat": (15.39, 19.70, 24.65, 30.75, 25.55),
            "csrnet_mat_ssp": (13.65, 18.03, 22.94, 28.65, 22.53),
            "bl_early": (18.70, 22.55, 26.83, 34.62, 32.67),
            "bl_late": (17.18, 21.07, 25.75, 33.72, 33.32),
            "bl_mat": (13.61, 18.08, 22.79, 31.35, 24.48),
            "bl_mat_ssp": (12.35, 16.29, 20.81, 29.09, 22.53),
        },
    ),
    "shanghaitech_rgbd": Paper(
        "Wu et al.",
        "shanghaitech_rgbd",
        COUNTING_COLUMNS,
        {
            "bl_early": (8.94, 11.57, 15.68, 22.49, 12.49),
            "bl_late": (8.23, 9.91, 13.12, 19.59, 12.44),
            "bl_mat": (6.61, 8.16, 10.90, 16.62, 9.39),
            "bl_mat_ssp": (5.39, 6.73, 8.98, 13.66, 7.77),
            "csrnet_early": (4.92, 6.78, 9.47, 13.06, 7.41),
            "csrnet_late": (4.94, 6.54, 8.75, 11.96, 7.11),
            "csrnet_mat": (4.05, 5.49, 7.49, 10.25, 6.01),
            "csrnet_mat_ssp": (3.54, 4.82, 6.52, 9.07, 5.28),
        },
    ),
    # Tables 3 and 4.
    "kaist": Paper(
        "Lee et al.",
        "kaist",
        MISS_RATE_COLUMNS,
        {
            "halfway": (25.75, 24.88, 26.59),
            "one_rpn": (20.45, 21.66, 20.47),
            "concatenation": (13.12, 14.45, 12.87),
            "pairwise_no_content_loss": (13.54, 14.87, 13.01),
            "pairwise": (12.42, 13.75, 12.11),
            "no_content_loss": (10.14, 10.87, 9.74),
            "": (7.03, 7.51, 6.53),
        },
    ),
    # Table 2.
    "cvc14": Paper(
        "Lee et al.",
        "cvc14",
        MISS_RATE_COLUMNS,
        {"halfway": (31.99, 36.29, 26.29), "": (20.58, 23.97, 12.85)},
    ),
}
_PROTOCOL_KEYS = ("task", "counting.published_protocol", "detection.protocol")


@dataclasses.dataclass(frozen=True)
class Published:
    """The paper's row for a run's method."""

    authors: str
    figures: Figures
    departures: Settings  # where the run differs from the row's preset


def published(run: Run, split: str) -> Published | None:
    """None but for one of the paper's methods on a whole benchmark's test split, scored by its rules."""
    paper = PAPERS.get(run.results["data"])
    if paper is None or run.results["partial"] or split != "test":
        return None
    for variant, row in paper.rows.items():
        preset = as_settings(load_config(f"{paper.preset}:{variant}"))
        same_rules = all(preset.get(key) == run.config.get(key) for key in _PROTOCOL_KEYS)
        if same_rules and method_name(preset) == run.method:
            figures = dict(zip(paper.columns, row, strict=True))
            departures = {key: x for key, x in run.experiment.items() if preset.get(key, x) != x}
            return Published(paper.authors, figures, departures)
    return None
