"""The name that a paper's table would give to a config's model."""

from rgbt_jax.formats.run_files import Settings
from rgbt_jax.tasks.kinds import TASKS

_FUSIONS = {
    "mat": "MAT",
    "cat": "CAT",
    "cat_pairwise": "pairwise CAT",
    "late": "late fusion",
    "stem": "stem fusion",
    "halfway": "halfway fusion",
    "early": "early fusion",
    "rgb": "RGB only",
    "aux": "aux only",
}


def method_name(config: Settings) -> str:
    """Names every part that the papers' ablations switch, so that equal names mean the same row."""
    fusion = _FUSIONS.get(config.get("model.fusion", "")) or f"{config['model.fusion.own_block']} (own block)"
    parts = TASKS[config["task"]].method_parts(config, fusion)
    pretrained = config["pretrain.steps"] and not config["init_from"]
    return " + ".join(parts + ["SSP"] * bool(pretrained))
