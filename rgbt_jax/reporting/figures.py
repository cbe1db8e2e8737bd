"""The columns of the papers' tables, from a split's scores."""

import dataclasses
from collections.abc import Mapping

from rgbt_jax.tasks.task import Scores

Figures = Mapping[str, float | None]  # by column; None where nobody counts

COUNTING_COLUMNS = ("GAME(0)", "GAME(1)", "GAME(2)", "GAME(3)", "RMSE")
MISS_RATE_COLUMNS = ("MR all (%)", "MR day (%)", "MR night (%)")


@dataclasses.dataclass(frozen=True)
class Scored:
    figures: Figures
    rules: str  # figures under different rules do not belong in one table

    @classmethod
    def of(cls, scores: Scores) -> "Scored":
        """By the benchmark's own script, where the run has scored by it."""
        if "game" in scores:
            rules = (
                "by the published protocol" if "published_protocol" in scores else "against labelled points"
            )
            scores = scores.get("published_protocol", scores)
            values = map(float, [*scores["game"], scores["rmse"]])
            return cls(dict(zip(COUNTING_COLUMNS, values, strict=True)), rules)
        miss_rates = (_scaled(scores["miss_rate"][lighting], 1) for lighting in ("all", "day", "night"))
        precisions = {f"{name.upper()} (%)": _scaled(scores[name], 100) for name in ("ap50", "ap")}
        figures = dict(zip(MISS_RATE_COLUMNS, miss_rates, strict=True)) | precisions
        return cls(figures, f"people of {scores['bounds']}")


def _scaled(value: float | None, factor: int) -> float | None:
    return None if value is None else factor * float(value)
