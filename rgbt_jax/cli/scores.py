"""A split's scores as lines of text."""

from typing import Any


def _counting(title: str, scores: dict[str, Any]) -> list[str]:
    game = " ".join(f"{value:7.3f}" for value in scores["game"])
    line = f"{title:<33}GAME(0..3) {game}   RMSE {scores['rmse']:7.3f}"
    if "best_constant" in scores:
        line += f"   (the best constant answer: GAME(0) {scores['best_constant']:.3f})"
    parts = ((name.replace("_", " "), part) for name, part in scores.items() if isinstance(part, dict))
    return [line, *(line for name, part in parts for line in _counting(f"{title}, {name}", part))]


def _detection(title: str, scores: dict[str, Any]) -> list[str]:
    miss_rates = scores["miss_rate"] | scores.get("miss_rate_subsets", {})
    rows = {f"Miss rate (%), {name.replace('_', ' ')}": value for name, value in miss_rates.items()}
    rows |= {"AP50": scores["ap50"], "AP": scores["ap"]}
    lines = [f"  {name:<34}{'-' if value is None else f'{value:.4f}':>9}" for name, value in rows.items()]
    return [f"{title}: {scores['frames']} frames, {scores['people']} people ({scores['bounds']})", *lines]


def format_scores(title: str, scores: dict[str, Any], partial: bool = False) -> str:
    lines = (_counting if "game" in scores else _detection)(title, scores)
    caveat = ["  This is a partial copy of the benchmark: do not compare it with published figures."]
    return "\n".join(lines + caveat * partial)
